// Draws the page. Preact changes only the elements that differ from the view, so a redraw
// keeps the focus, the selection, typed text and scroll positions.
import { render } from './third_party/preact.js';

/** doubleClickTime is the longest that the two clicks of a double click are usually apart. */
const doubleClickTime = 500;
/** maxPressTime is how long a held mouse button or finger can keep the page still. */
const maxPressTime = 1500;

let view;

export const redraw = () => render(view(), document.getElementById('app'));

export function setView(next) {
  view = next;
  redraw();
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// New data moves rows. So it waits while the user presses on the page, and just after an action.
let pressEnds = 0;
let holdEnds = 0;

/** holdStill keeps new data off the page until a second click can no longer follow, and then resolves. */
export function holdStill() {
  holdEnds = performance.now() + doubleClickTime;
  return sleep(doubleClickTime);
}

/** untilFree resolves when new data may be drawn. */
export async function untilFree() {
  while (performance.now() < Math.max(pressEnds, holdEnds)) await sleep(50);
}

addEventListener('pointerdown', () => { pressEnds = performance.now() + maxPressTime; }, true);
for (const end of ['pointerup', 'pointercancel']) {
  addEventListener(end, () => { pressEnds = performance.now() + 50; }, true); // on a touch screen the click comes later
}

// Times such as "5 s ago" change even when no data arrives.
setInterval(() => document.hidden || untilFree().then(redraw), 1000);
