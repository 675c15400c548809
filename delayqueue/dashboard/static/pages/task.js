import { taskButtons } from '../actions/task.js';
import { getTask } from '../api.js';
import { badge, card, dim, facts, h, row, spread } from '../dom.js';
import { pageLink } from '../links.js';
import { getStats } from '../parts/health.js';
import { dataViewer } from '../parts/payload.js';
import { reasonSentence, waitsFor } from '../parts/reasons.js';
import { loaded, poll } from '../poll.js';
import { name } from '../text.js';
import { duration, inSentence, lateness, millis } from '../time.js';

/** keptAttempts is how many attempts a task's history holds. */
const keptAttempts = 10;

const step = (key, tone, title, ...details) => h('li', { key, 'data-tone': tone }, h('b', {}, title), details);

const started = (attempt) => ['Started at ', inSentence(attempt.started), ` on ${attempt.consumer}, ${duration(lateness(attempt))} late`];

/** errorOf shows a success's error as a warning: it only says why the result was not stored. */
const errorOf = (attempt) => h('p', { class: attempt.outcome === 'succeeded' ? 'warning lines' : 'error lines' }, attempt.error);

const ended = (attempt) => step(`${attempt.number} ${attempt.ended}`, attempt.outcome, `Attempt ${attempt.number}: ${attempt.outcome}`,
  dim(attempt.started ? [started(attempt), `, and ended after ${duration(millis(attempt.ended) - millis(attempt.started))}`] : inSentence(attempt.ended)),
  attempt.error && errorOf(attempt));

const endings = {
  done: ['Done', 'It has succeeded.'],
  cancelled: ['Cancelled', 'It will not run, unless someone presses Retry, or undoes a bulk cancel that took it.'],
  dead: ['Dead', 'It will not be tried again, unless someone presses Retry.'],
};

const hasLeft = (task, stats) => stats?.readAt > millis(task.started) && !stats.consumers.some(({ id }) => id === task.consumer);

function running(task, stats) {
  if (task.started && !hasLeft(task, stats)) return [`Attempt ${task.attempt} is running`, started(task)];
  return [`The consumer of attempt ${task.attempt} has gone`, [
    task.started && [started(task), '. '],
    'If it crashed, the next consumer to lead counts the attempt as lost. A program that received the task over HTTP may still be at work.',
  ]];
}

/** present returns the title and the text of the last step. */
function present(task, stats) {
  if (task.state in endings) return endings[task.state];
  if (task.state === 'running') return running(task, stats);
  return ['Waiting', [reasonSentence(task.reason), task.waits_for && [' It ', waitsFor(task.queue, task), '.']]];
}

function timeline(task, stats) {
  const [title, text] = present(task, stats);
  return h('ol', { class: 'timeline' },
    step('first', 'scheduled', 'Scheduled', dim('For ', inSentence(task.scheduled_for)),
      task.history.length >= keptAttempts && dim(`Only the last ${keptAttempts} attempts are kept.`)),
    task.history.map(ended),
    step('last', task.state, title, h('p', {}, text)));
}

const details = (task) => facts([
  ['Kind', name(task.kind)],
  ['Group', task.group && pageLink('groups', { q: task.queue, pattern: task.group }, name(task.group))],
  ['Priority', task.priority],
  ['Due', inSentence(task.due)], ['Not after', inSentence(task.not_after)],
  ['Attempts', `${task.attempt} of ${task.max_attempts}`], ['Timeout', task.timeout], ['Revision', task.revision],
  ...Object.entries(task.headers).map(([header, value]) => [h('code', {}, name(header)), h('code', {}, name(value))]),
]);

const missing = (q, id) => card(['There is no task ', name(id)], null,
  dim('Check the ID and the queue. A task that is done or cancelled is kept only for a while, and a dead one until it is purged.'),
  pageLink('tasks', { q, id_prefix: id }, 'Look for IDs that start with that'));

export function taskPage({ q, id }, signal) {
  let stats; // they are slow on a large queue, and only a running task needs them
  const source = poll(signal, async () => {
    const task = await getTask({ queue: q, id }, signal);
    if (task?.state === 'running') stats ??= poll(signal, () => getStats(q, signal));
    return task;
  });
  const viewers = ['result', 'checkpoint', 'payload'].map(dataViewer);
  return () => loaded(source, (task) => (task ? [
    spread(row(h('h1', {}, name(task.id)), badge(task.state)), row(taskButtons(task))),
    h('div', { class: 'pair' }, card('Timeline', null, timeline(task, stats?.value)), card('Details', null, details(task))),
    viewers.map((view) => view(task)),
  ] : missing(q, id)));
}
