// Draws the page. Preact changes only the elements that differ from the view, so a redraw
// keeps the focus, the selection, typed text and scroll positions.
import { render } from './third_party/preact.js';

/** doubleClickTime is the longest that the two clicks of a double click are usually apart. */
const doubleClickTime = 500;
/** pressTime is how long a user takes to aim at a button, or to press and release it. */
const pressTime = 1000;
/** maxWait is the longest that new data waits for the user. */
const maxWait = 2000;

let view;

export const redraw = () => render(view(), document.getElementById('app'));

export function setView(next) {
  view = next;
  redraw();
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// New data moves rows. So it waits while the user aims or presses, and just after an action.
let pressEnds = 0;
let holdEnds = 0;

const expectPress = (ms) => { pressEnds = performance.now() + ms; };
addEventListener('pointerover', (event) => event.target.closest?.('td button') && expectPress(pressTime), true);
addEventListener('pointerdown', () => expectPress(maxWait), true);
addEventListener('pointerup', () => expectPress(50), true); // on a touch screen the click comes a little later
addEventListener('pointercancel', () => expectPress(0), true);

/** holdStill keeps new data off the page until a second click can no longer follow, and then resolves. */
export function holdStill() {
  holdEnds = performance.now() + doubleClickTime;
  return sleep(doubleClickTime);
}

/** untilFree resolves when new data may be drawn. */
export async function untilFree() {
  const limit = performance.now() + maxWait;
  while (performance.now() < Math.max(Math.min(pressEnds, limit), holdEnds)) await sleep(50);
}

// Times such as "5 s ago" change even when no data arrives.
setInterval(() => document.hidden || untilFree().then(redraw), 1000);
