// Makes changes: once for each press, with a button that shows that it is busy, and a notice of how it went.
import { may } from '../access.js';
import { request } from '../api.js';
import { button } from '../dom.js';
import { closeNotice, notify } from '../notice.js';
import { holdStill, movedUnderPointer } from '../pointer.js';
import { refreshAll } from '../poll.js';
import { redraw } from '../screen.js';
import { escaped } from '../text.js';

// The second click of a double click, or a key that is held down, would press whichever button is there by then.
function ignore(event) {
  event.preventDefault();
  event.stopPropagation();
}
addEventListener('click', (event) => event.detail > 1 && event.target.closest('button:not(.harmless)') && ignore(event), true);
addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && !event.target.matches('textarea') && ignore(event), true);

/** change makes a write, and has the page read everything again, however it went. */
export const change = (method, path, body, options) => request(method, path, { body, ...options }).finally(refreshAll);

const fullLabel = (label, object) => (object ? `${label} ${object}` : label);

/** changeButton is a button that leads to a change of an object. It is left out if the token lacks the right. */
export const changeButton = (label, object, press, { right = 'admin', ...attributes } = {}) =>
  may(right) && button(label, press, { 'aria-label': object && escaped(fullLabel(label, object)), ...attributes });

/** busy has the keys of the actions that are under way. */
const busy = new Set();

/**
 * actionButton calls act as soon as it is pressed, and shows the text that it resolves to, if any.
 * The key tells the action from all others, as the path of its request does.
 */
export function actionButton(label, object, key, act, right) {
  async function press(event) {
    if (busy.has(key)) return;
    if (movedUnderPointer(event)) {
      notify('Nothing was done, because the rows moved just before you pressed. Look, and press again.', { failure: true });
      return;
    }
    busy.add(key);
    const still = holdStill();
    closeNotice();
    try {
      const text = await act();
      if (text) notify(text);
    } catch (problem) {
      notify(`${fullLabel(label, object)}: ${problem.message}`, { failure: true });
    }
    await still;
    busy.delete(key);
    redraw();
  }
  return changeButton(label, object, press, { right, 'aria-busy': busy.has(key) || undefined });
}

/** postButton is an actionButton for a POST with no body. */
export const postButton = (label, object, path, done, right) => actionButton(label, object, path, () => change('POST', path).then(() => done), right);
