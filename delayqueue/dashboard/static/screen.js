// Draws the page. Preact changes only the elements that differ from the view, so a redraw
// keeps the focus, the selection, typed text and scroll positions.
import { untilFree, watchingPointer } from './pointer.js';
import { render } from './third_party/preact.js';

let view;

export const redraw = () => watchingPointer(() => render(view(), document.getElementById('app')));

export function setView(next) {
  view = next;
  redraw();
}

// Times such as "5 s ago" change even when no data arrives.
setInterval(() => document.hidden || untilFree().then(redraw), 1000);
