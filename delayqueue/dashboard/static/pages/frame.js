// What the pages of one queue share.
import { enqueueButton, post } from '../actions.js';
import { get, queuePath } from '../api.js';
import { badge, h } from '../dom.js';
import { link } from '../links.js';
import { live } from '../live.js';

export const states = ['scheduled', 'ready', 'running', 'done', 'cancelled', 'dead'];

const tabs = { queue: 'Overview', tasks: 'Tasks', schedules: 'Schedules', events: 'Events' };

const search = (q) => h('form', {
  role: 'search',
  submit(event) {
    event.preventDefault();
    location.hash = link('task', { q, id: new FormData(event.target).get('task') });
  },
}, h('input', { name: 'task', type: 'search', required: true, placeholder: 'Find a task by ID', 'aria-label': 'Find a task by ID' }));

const pauseButton = ({ queue, paused }) => (paused
  ? [badge('paused'), post('Resume', queue, `${queuePath(queue)}/resume`, `${queue} runs tasks again.`)]
  : post('Pause', queue, `${queuePath(queue)}/pause`, `${queue} starts no task until it is resumed.`));

/** frame returns a queue's heading and tabs. It shares the stats that it reads. */
export function frame(q, current, signal, onStats) {
  const pause = live(signal, async () => {
    const stats = await get(`${queuePath(q)}/stats`, signal);
    onStats?.(stats);
    return pauseButton(stats);
  }, { class: 'row' });
  return [
    h('div', { class: 'row spread' }, h('h1', {}, q), h('div', { class: 'row' }, search(q), pause, enqueueButton(q))),
    h('nav', { class: 'tabs', 'aria-label': 'Queue' }, Object.entries(tabs).map(([page, name]) =>
      h('a', { href: link(page, { q }), 'aria-current': page === current && 'page' }, name))),
  ];
}
