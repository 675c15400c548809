import { bulkButtons } from '../actions/bulk.js';
import { taskButtons } from '../actions/task.js';
import { pasteTokenButton } from '../actions/undo.js';
import { get, getPage, queuePath } from '../api.js';
import { badge, card, dim, h, row, shortened, table } from '../dom.js';
import { pageLink, query, taskLink } from '../links.js';
import { filterForm, filterOf } from '../parts/filter.js';
import { queueFrame } from '../parts/frame.js';
import { pager } from '../parts/pager.js';
import { waitsFor } from '../parts/reasons.js';
import { loaded, poll } from '../poll.js';
import { count, name } from '../text.js';
import { inCell, inSentence } from '../time.js';

const pageSize = 50;

function lastError(task) {
  const failed = task.history.findLast((attempt) => attempt.error);
  return failed && shortened(failed.error);
}

const taskTable = (q, tasks) => table(tasks, (task) => task.id, {
  ID: taskLink,
  Kind: (task) => name(task.kind),
  Group: ({ group }) => group && pageLink('groups', { q, pattern: group }, name(group)),
  Priority: (task) => task.priority || undefined,
  State: (task) => h('div', {}, badge(task.state), task.waits_for && h('small', {}, waitsFor(q, task))),
  Due: (task) => inCell(task.due),
  Attempts: (task) => h('span', { class: 'together' }, `${task.attempt} of ${task.max_attempts}`),
  'Last error': lastError,
  Actions: (task) => row(taskButtons(task)),
});

function totalOf(total) {
  if (!total) return 'Counting…';
  return total.partial ? `At least ${count(total.count, 'task')}: the queue is too large to count with this filter` : count(total.count, 'task');
}

function nothingFound(after, next) {
  if (next) return dim('No match so far. The next page searches further.');
  return dim(after ? 'No more tasks match.' : 'No task matches.');
}

export function tasksPage(params, signal) {
  const { q, after, since } = params;
  const filter = { ...filterOf(params), since };
  const { stats, frame } = queueFrame(q, 'tasks', signal);
  let total; // a list of one page needs no counting
  const page = poll(signal, async () => {
    const read = await getPage(`${queuePath(q)}/tasks`, 'tasks', { ...filter, after, limit: pageSize, waits_for: true }, signal);
    if (after || read.next) total ??= poll(signal, () => get(`${queuePath(q)}/count?${query(filter)}`, signal));
    return read;
  });
  return () => [
    frame(),
    card(null, null,
      filterForm(q, filter, stats.value && [bulkButtons(stats.value, filter.state), pasteTokenButton(q)]),
      Date.parse(since) > 0 && dim('Only the tasks that were due at ', inSentence(since), ' or later are listed. Press Filter for all.'),
      loaded(page, ({ items, next }) => [
        items.length ? taskTable(q, items) : nothingFound(after, next),
        pager('tasks', params, next, totalOf(after || next ? total.value : { count: items.length })),
      ])),
  ];
}
