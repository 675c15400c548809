import { h } from './dom.js';
import { name } from './text.js';

/** query leaves out the parameters that are not set. */
export const query = (params) => new URLSearchParams(Object.entries(params).filter(([, value]) => value));

export const link = (page, params) => `#/${page}?${query(params)}`;

export const pageLink = (page, params, ...children) => h('a', { href: link(page, params) }, children);

export const taskLink = ({ queue, id }) => h('a', { class: 'id', href: link('task', { q: queue, id }) }, name(id));

/** goTo shows a page before it returns, which setting location.hash would not. */
export function goTo(page, params) {
  if (location.hash === link(page, params)) return;
  history.pushState(null, '', link(page, params));
  dispatchEvent(new Event('hashchange'));
}
