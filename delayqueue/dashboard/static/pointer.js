// Keeps new data from moving a row between the moment that the user aims at it and the click.

/** doubleClickTime is the longest that the two clicks of a double click are usually apart. */
const doubleClickTime = 500;
/** aimTime is how long a user takes to press a button once the pointer is over it. */
const aimTime = 1000;
/** reactionTime is how long a user takes to notice that the page has changed. */
const reactionTime = 500;
/** maxWait is the longest that new data waits for a press. */
const maxWait = 2000;

let position;
let pressedAt = 0;
let pressEnds = 0;
let holdEnds = 0;
/** arrival is the last row's button that a redraw put under the pointer in place of another. */
let arrival;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const expectPress = (ms) => { pressEnds = performance.now() + ms; };

addEventListener('pointermove', (event) => { position = event; });
addEventListener('pointerover', (event) => event.target.closest('td button') && expectPress(aimTime));
addEventListener('pointerdown', (event) => {
  [position, pressedAt] = [event, performance.now()];
  expectPress(maxWait);
});
addEventListener('pointerup', () => expectPress(50)); // on a touch screen the click comes a little later
addEventListener('pointercancel', () => expectPress(0));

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

const rowButtonUnderPointer = () => position && document.elementFromPoint(position.x, position.y)?.closest('td button');

/** watchingPointer calls draw, and notes if that puts another row's button under a pointer that rests on one. */
export function watchingPointer(draw) {
  const before = rowButtonUnderPointer();
  draw();
  const after = before && rowButtonUnderPointer();
  if (after && after !== before) arrival = { button: after, at: performance.now() };
}

/** movedUnderPointer reports whether a click's button came under the pointer too late for the user to have meant it. */
export const movedUnderPointer = (click) => click.detail > 0 && click.currentTarget === arrival?.button && pressedAt - arrival.at < reactionTime;
