// Makes changes: once for each press, with a button that shows that it is busy, and a notice of how it went.
import { request } from './api.js';
import { button, h } from './dom.js';
import { refreshAll } from './poll.js';
import { holdStill, redraw } from './screen.js';
import { session } from './session.js';
import { escaped } from './text.js';

// The second click of a double click, or a key that is held down, would press whichever button is there by then.
function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}
addEventListener('click', (event) => event.detail > 1 && event.target.closest('button:not(.harmless)') && ignore(event), true);
addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && !event.target.matches('textarea') && ignore(event), true);

/** change makes a write, and has the page read everything again, however it went. */
export const change = (method, path, body, options) => request(method, path, { body, ...options }).finally(refreshAll);

const successShownFor = 6000;
let notice;

/** notify shows a text for a while. That of a failure stays until it is closed or replaced. */
export function notify(text, { failure = false } = {}) {
  notice = { text, failure, until: failure ? Infinity : Date.now() + successShownFor };
  redraw();
}

function closeNotice() {
  notice = undefined;
  redraw();
}

export const noticeView = () => h('div', { id: 'notice', role: 'status', class: notice?.failure ? 'failure' : '' },
  notice?.until > Date.now() && [h('span', {}, notice.text), notice.failure && button('Dismiss', closeNotice)]);

/** changeButton is a button that leads to a change of an object. With a read-only token it says why it does nothing. */
export function changeButton(label, object, press, attributes) {
  const refuse = () => notify('Nothing was changed: the token is read-only. Sign out to use another.');
  return button(label, session.readOnly ? refuse : press, {
    'aria-label': object && escaped(`${label} ${object}`), 'aria-disabled': session.readOnly || undefined, ...attributes,
  });
}

const busy = new Set();

/** actionButton calls act as soon as it is pressed, and shows the text that it resolves to, if any. */
export function actionButton(label, object, act) {
  const key = object ? `${label} ${object}` : label;
  return changeButton(label, object, async () => {
    if (busy.has(key)) return;
    busy.add(key);
    const still = holdStill();
    closeNotice();
    await act().then((text) => text && notify(text), (problem) => notify(`${key}: ${problem.message}`, { failure: true }));
    await still;
    busy.delete(key);
    redraw();
  }, { 'aria-busy': busy.has(key) || undefined });
}

/** postButton is an actionButton for a POST with no body. */
export const postButton = (label, object, path, done) => actionButton(label, object, () => change('POST', path).then(() => done));
