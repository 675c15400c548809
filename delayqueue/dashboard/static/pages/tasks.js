import { retryAllButton, taskButtons } from '../actions.js';
import { getPage, queuePath } from '../api.js';
import { field } from '../dialog.js';
import { badge, card, dim, h, table } from '../dom.js';
import { relative } from '../format.js';
import { link, taskLink } from '../links.js';
import { live } from '../live.js';
import { frame, states } from './frame.js';

const filterForm = (q, filter) => h('form', {
  class: 'row',
  submit(event) {
    event.preventDefault();
    location.hash = link('tasks', { q, ...Object.fromEntries(new FormData(event.target)) });
  },
},
h('label', {}, 'State', h('select', { name: 'state' },
  h('option', { value: '' }, 'any'), states.map((state) => h('option', { selected: state === filter.state }, state)))),
field('Kind', { name: 'kind', value: filter.kind }),
field('ID starts with', { name: 'id_prefix', value: filter.id_prefix }),
h('button', { class: 'last' }, 'Filter'));

const taskTable = (tasks) => table(tasks, {
  ID: taskLink,
  Kind: (task) => task.kind,
  State: (task) => badge(task.state),
  Due: (task) => relative(task.due),
  Attempts: (task) => `${task.attempt} of ${task.max_attempts}`,
  'Last error': (task) => task.history.at(-1)?.error?.slice(0, 80),
  Actions: (task) => h('div', { class: 'row' }, taskButtons(task)),
});

export function tasksPage({ q, after, state, kind, id_prefix }, signal) {
  const filter = { state, kind, id_prefix };
  return [
    ...frame(q, 'tasks', signal),
    card(null, null, filterForm(q, filter), live(signal, async () => {
      const { tasks, next } = await getPage(`${queuePath(q)}/tasks`, 'tasks', { ...filter, after, limit: 50 }, signal);
      if (!tasks.length && !next) return dim(after ? 'No more tasks match.' : 'No task matches.');
      return [tasks.length ? taskTable(tasks) : dim('No match so far. The next page searches further.'), h('div', { class: 'row spread' },
        next && h('a', { href: link('tasks', { q, ...filter, after: next }) }, 'Next page'),
        state === 'dead' && retryAllButton(q, filter))];
    })),
  ];
}
