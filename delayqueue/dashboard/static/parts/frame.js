// What the pages of one queue share: its name, its trouble, its buttons and the tabs.
import { postButton } from '../actions/buttons.js';
import { enqueueButton } from '../actions/enqueue.js';
import { getTask, queuePath } from '../api.js';
import { h, row, spread } from '../dom.js';
import { goTo, link } from '../links.js';
import { poll } from '../poll.js';
import { getStats, troubleView } from './health.js';

const tabs = { queue: 'Overview', tasks: 'Tasks', errors: 'Errors', groups: 'Groups', schedules: 'Schedules', events: 'Events' };

/** findTask drops the spaces around a pasted ID, unless a task has them in its ID. */
async function findTask(q, typed) {
  const exact = typed !== typed.trim() && await getTask({ queue: q, id: typed }).catch(() => null);
  const id = exact ? typed : typed.trim();
  if (id) goTo('task', { q, id });
}

const searchForm = (q) => h('form', {
  role: 'search',
  onSubmit(event) {
    event.preventDefault();
    findTask(q, event.target.elements.task.value);
  },
}, h('input', { name: 'task', type: 'search', required: true, placeholder: 'Find a task by ID', 'aria-label': 'Find a task by ID' }));

const pauseButton = ({ queue, paused }) => (paused
  ? postButton('Resume', queue, `${queuePath(queue)}/resume`, `${queue} is no longer paused.`)
  : postButton('Pause', queue, `${queuePath(queue)}/pause`, `${queue} is paused. Attempts that have started go on.`));

/** queueFrame returns the source of a queue's stats, and the view of the top of one of its pages. */
export function queueFrame(q, current, signal) {
  const stats = poll(signal, () => getStats(q, signal));
  const frame = () => [
    stats.value && troubleView(stats.value),
    spread(h('h1', {}, q), row(searchForm(q), stats.value && pauseButton(stats.value), enqueueButton(q))),
    h('nav', { class: 'tabs', 'aria-label': 'Queue' }, Object.entries(tabs).map(([page, label]) =>
      h('a', { href: link(page, { q }), 'aria-current': page === current ? 'page' : undefined }, label))),
  ];
  return { stats, frame };
}
