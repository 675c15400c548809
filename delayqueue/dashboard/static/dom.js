// Builds elements. A string only ever becomes a text node, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** h makes an element. An attribute that is a function listens for that event. */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const badge = (word) => h('span', { class: 'badge', 'data-tone': word }, word);

export const dim = (...children) => h('p', { class: 'dim' }, children);

export const button = (label, click, attributes) => h('button', { type: 'button', click, ...attributes }, label);

export const card = (title, aside, ...children) =>
  h('section', { class: 'card' }, title && h('div', { class: 'row spread' }, h('h2', {}, title), aside), children);

/** table takes the function that fills each column, by its heading. */
export const table = (rows, columns) => h('table', {},
  h('thead', {}, h('tr', {}, Object.keys(columns).map((label) => h('th', { scope: 'col' }, label)))),
  h('tbody', {}, rows.map((row) =>
    h('tr', {}, Object.entries(columns).map(([label, cell]) => h('td', { 'data-label': label }, cell(row)))))));

/** facts lists the values that are set. */
export const facts = (values) => h('dl', {},
  values.filter(([, value]) => value).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

/** redraw replaces a region's content, and spares the reader's focus and selection. */
export function redraw(region, ...children) {
  const fresh = fill(region.cloneNode(false), {}, children);
  const selection = getSelection();
  if (fresh.isEqualNode(region) || (!selection.isCollapsed && region.contains(selection.anchorNode))) return;
  const controls = () => [...region.querySelectorAll('a, button, [tabindex]')];
  const identity = (control) => control.getAttribute('href') ?? control.getAttribute('aria-label') ?? control.textContent;
  const focused = controls().find((control) => control === document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  if (focused) {
    (controls().find((control) => identity(control) === identity(focused)) ?? region.closest('main')).focus({ preventScroll: true });
  }
}
