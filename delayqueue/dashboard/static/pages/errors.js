import { retryErrorButton } from '../actions/bulk.js';
import { queuePath, request } from '../api.js';
import { button, callout, card, dim, dimSpan, h, row, table } from '../dom.js';
import { pageLink, query, taskLink } from '../links.js';
import { queueFrame } from '../parts/frame.js';
import { readOnDemand } from '../poll.js';
import { count, name } from '../text.js';
import { clock, distance, inCell, serverTime } from '../time.js';

/** countTimeout leaves time for the 200,000 tasks that the server may read. */
const countTimeout = 2 * 60000;

function errorTable(q, errors, onlyDead, stats) {
  const tasksLink = ({ kind, pattern }, state, text) => pageLink('tasks', { q, state, kind, error: pattern }, text);
  return table(errors, ({ kind, pattern }) => JSON.stringify([kind, pattern]), {
    Error: (error) => h('div', { class: 'lines' }, tasksLink(error, undefined, error.pattern)),
    Kind: ({ kind }) => name(kind) || dimSpan('none'),
    Dead: (error) => (error.dead ? tasksLink(error, 'dead', count(error.dead)) : dimSpan(0)),
    Retrying: ({ retrying }) => !onlyDead && (retrying ? count(retrying) : dimSpan(0)),
    'Last seen': (error) => inCell(error.last),
    Example: (error) => h('div', { class: 'example' }, taskLink({ queue: q, id: error.example_id })),
    Actions: (error) => error.dead > 0 && stats && retryErrorButton(stats, error),
  });
}

function countsView(q, { errors, others, partial }, onlyDead, stats) {
  const none = onlyDead ? 'No task is dead.' : 'No task is dead, or waits for another attempt.';
  return [
    partial && callout('warning', 'These counts are partial. The queue has too many tasks to read them all, and the dead are read first. Use delayq errors for full counts.'),
    others > 0 && callout('warning', `Only the most frequent errors are listed. Other errors have ${count(others, 'more task')}.`),
    errors.length ? [
      errorTable(q, errors, onlyDead, stats),
      dim('A * stands for a part that varies. A link lists each task whose last error contains that text, so it can list more than the row counts.'),
    ] : dim(partial ? 'None of the tasks that were read has failed.' : none),
  ];
}

function refreshControl({ readAt, reading, refresh }) {
  const time = readAt && serverTime(readAt);
  return row(
    time && dimSpan(`Counted at ${clock(time)} (${distance(time)})`),
    button('Refresh', () => reading || refresh(), { 'aria-busy': reading || undefined }));
}

export function errorsPage({ q, state }, signal) {
  const onlyDead = state === 'dead';
  const { stats, frame } = queueFrame(q, 'errors', signal);
  const path = `${queuePath(q)}/errors?${query({ state: onlyDead && state })}`;
  const counts = readOnDemand(signal, () => request('GET', path, { signal, timeout: countTimeout }));
  return () => [
    frame(),
    card(onlyDead ? 'Why tasks are dead' : 'Why tasks fail', refreshControl(counts),
      dim('The counts do not refresh by themselves. ', onlyDead
        ? pageLink('errors', { q }, 'Count the retrying tasks too')
        : pageLink('errors', { q, state: 'dead' }, 'Count only the dead, which is faster')),
      h('div', { role: 'alert', hidden: !counts.problem || counts.reading },
        counts.problem && callout('bad', `The errors could not be counted. ${counts.problem.message} Press Refresh to try again.`)),
      counts.readAt ? countsView(q, counts.value, onlyDead, stats.value) : counts.reading && dim('Loading… On a large queue this takes many seconds.')),
  ];
}
