// Describes elements for Preact. A string only ever becomes text, never markup.
import { readable, startOf } from './text.js';
import { h as element } from './third_party/preact.js';

function withReadableText(child) {
  if (typeof child === 'string') return readable(child);
  return Array.isArray(child) ? child.map(withReadableText) : child;
}

/** h describes an element. Children that are false, null or undefined are left out. */
export const h = (tag, attributes, ...children) => element(tag, attributes, ...children.map(withReadableText));

export const badge = (words, tone = words) => h('span', { class: 'badge', 'data-tone': tone }, words);

export const dim = (...children) => h('p', { class: 'dim' }, children);

export const dimSpan = (...children) => h('span', { class: 'dim' }, children);

/** row is left out if it would be empty, as it is when the token allows none of its buttons. */
export const row = (...children) => children.flat(Infinity).some(Boolean) && h('div', { class: 'row' }, children);

/** spread puts its children at the two ends of a row. */
export const spread = (...children) => h('div', { class: 'row spread' }, children);

export const button = (label, onClick, attributes) => h('button', { type: 'button', onClick, ...attributes }, label);

export const field = (label, attributes, tag = 'input') => h('label', {}, label, h(tag, attributes));

/** callout is a message that stands out. Its tone is "bad", "warning" or "none". */
export const callout = (tone, ...children) => h('div', { class: 'callout', 'data-tone': tone }, children);

export const card = (title, aside, ...children) => h('section', { class: 'card' }, title && spread(h('h2', {}, title), aside), children);

/**
 * table takes the function that fills each column, by its heading, and leaves out the columns that are empty.
 * A row keeps its elements for as long as keyOf gives the same key, wherever it moves.
 */
export function table(rows, keyOf, columns) {
  const filled = Object.entries(columns)
    .map(([label, cell]) => ({ label, cells: rows.map((item) => cell(item)) }))
    .filter(({ cells }) => cells.some((cell) => cell || cell === 0));
  return h('div', { class: 'scrolls' }, h('table', {},
    h('thead', {}, h('tr', {}, filled.map(({ label }) => h('th', { key: label, scope: 'col' }, label)))),
    h('tbody', {}, rows.map((item, i) =>
      h('tr', { key: keyOf(item) }, filled.map(({ label, cells }) => h('td', { key: label, 'data-label': label }, cells[i] === '' ? null : cells[i])))))));
}

/** facts lists the pairs of a label and a value whose value is set. */
export const facts = (pairs) => h('dl', {}, pairs.map(([label, value]) => (value ? [h('dt', {}, label), h('dd', {}, value)] : null)));

const shortLength = 60;

/** shortened shows the start of a long text, and all of it when the user asks. */
export function shortened(text) {
  const whole = h('div', { class: 'lines' }, text);
  return text.length <= shortLength ? whole : h('details', {}, h('summary', {}, h('span', {}, `${startOf(text, shortLength)}… `)), whole);
}
