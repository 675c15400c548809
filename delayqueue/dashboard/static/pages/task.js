import { taskButtons } from '../actions.js';
import { get, taskPath } from '../api.js';
import { badge, card, dim, facts, h } from '../dom.js';
import { duration, exact, lateness, millis, relative } from '../format.js';
import { link, taskLink } from '../links.js';
import { live } from '../live.js';

const reasons = {
  not_due: 'It is not due yet.',
  backing_off: 'It is backing off after a failed attempt.',
  snoozed: 'Its handler put it off.',
  no_handler: 'The consumer has no handler for its kind.',
  paused: 'The queue is paused.',
  group_paused: 'Its group is paused.',
  group_order: 'Its group is ordered.',
  group_concurrency: 'Its group has as many attempts at work as its rule allows.',
  group_rate: 'It waits until its group’s rate allows another start.',
  no_consumer: 'No consumer is running. Start one with delayq consume.',
  consumer_full: 'All of the consumer’s handlers are busy.',
  in_line: 'It is in line for a consumer.',
};

const step = (tone, title, ...details) => h('li', { 'data-tone': tone }, h('b', {}, title), details);

const started = (attempt) => ['Started ', exact(attempt.started), ` on ${attempt.consumer}, ${duration(lateness(attempt))} late`];

const ended = (attempt) => step(attempt.outcome, `Attempt ${attempt.number}: ${attempt.outcome}`,
  dim(attempt.started ? [started(attempt), `, and took ${duration(millis(attempt.ended) - millis(attempt.started))}`] : exact(attempt.ended)),
  attempt.error && h('p', { class: 'error' }, attempt.error));

const waitsFor = (task) => task.waits_for && [' It waits for ', taskLink({ queue: task.queue, id: task.waits_for }), '.'];

function present(task) {
  if (task.state === 'running') return step('running', `Attempt ${task.attempt} is running`, dim(started(task)));
  if (task.reason) return step(task.state, ['Waiting, due ', relative(task.due)], h('p', {}, reasons[task.reason] ?? task.reason, waitsFor(task)));
  return step(task.state, task.state[0].toUpperCase() + task.state.slice(1));
}

const details = (task) => [
  h('div', { class: 'row spread' },
    h('div', { class: 'row' }, h('h1', {}, task.id), badge(task.state)), h('div', { class: 'row' }, taskButtons(task))),
  h('div', { class: 'pair' },
    card('Timeline', null, h('ol', { class: 'timeline' },
      step('scheduled', 'Scheduled', dim('For ', exact(task.scheduled_for))), task.history.map(ended), present(task))),
    card('Details', null, facts([
      ['Kind', task.kind], ['Group', task.group], ['Priority', task.priority],
      ['Due', exact(task.due)], ['Not after', exact(task.not_after)],
      ['Attempts', `${task.attempt} of ${task.max_attempts}`], ['Timeout', task.timeout], ['Revision', task.revision],
      ...Object.entries(task.headers).map(([name, value]) => [h('code', {}, name), h('code', {}, value)]),
    ]))),
];

const payload = (task) => card(task.payload_base64 ? 'Payload, in base64' : 'Payload', null,
  task.payload === '' ? dim('None.') : h('pre', { tabindex: 0 }, task.payload ?? task.payload_base64));

const missing = (q, id) => card(`There is no task ${id}`, null,
  dim('A finished task is kept only for a while.'),
  h('a', { href: link('tasks', { q, id_prefix: id }) }, 'Look for IDs that start with that'));

export function taskPage({ q, id }, signal) {
  const body = h('div'); // apart from the rest, so that it keeps its scroll position
  return [live(signal, async () => {
    try {
      const task = await get(taskPath({ queue: q, id }), signal);
      const fresh = payload(task);
      if (!fresh.isEqualNode(body.firstChild)) body.replaceChildren(fresh);
      return details(task);
    } catch (error) {
      if (error.code !== 'not_found') throw error;
      body.replaceChildren();
      return missing(q, id);
    }
  }), body];
}
