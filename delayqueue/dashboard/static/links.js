import { h } from './dom.js';

/** query leaves out the parameters that are not set. */
export const query = (params) => new URLSearchParams(Object.entries(params).filter(([, value]) => value));

export const link = (page, params) => `#/${page}?${query(params)}`;

export const taskLink = (task) => h('a', { class: 'id', href: link('task', { q: task.queue, id: task.id }) }, task.id);
