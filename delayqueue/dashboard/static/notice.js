// The message at the bottom of the page that says how an action went.
import { button, h } from './dom.js';
import { redraw } from './screen.js';

const successShownFor = 6000;

let notice;

/** notify shows a text for a while. That of a failure stays until it is closed or replaced. */
export function notify(text, { failure = false } = {}) {
  notice = { text, failure, until: failure ? Infinity : Date.now() + successShownFor };
  redraw();
}

export function closeNotice() {
  notice = undefined;
  redraw();
}

export const noticeView = () => h('div', { id: 'notice', role: 'status', class: notice?.failure ? 'failure' : '' },
  notice?.until > Date.now() && [h('span', {}, notice.text), notice.failure && button('Dismiss', closeNotice)]);
