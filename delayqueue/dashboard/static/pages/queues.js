import { hasAllQueues, may, ownQueues } from '../access.js';
import { enqueueButton } from '../actions/enqueue.js';
import { get } from '../api.js';
import { badge, callout, card, dim, dimSpan, h, spread, table } from '../dom.js';
import { link, pageLink } from '../links.js';
import { getStats, hasConsumer, lateBy, onTime, troubleOf } from '../parts/health.js';
import { pager } from '../parts/pager.js';
import { loaded, poll } from '../poll.js';
import { states } from '../states.js';
import { capitalized, count } from '../text.js';
import { duration } from '../time.js';

const pageSize = 25;
/** concurrentReads leaves some of the browser's six connections to other tabs. */
const concurrentReads = 3;
/** otherPagesInterval is how often the queues of the other pages are checked for overdue work. */
const otherPagesInterval = 10000;

// The example has a queue of its own, since --print finishes tasks without doing them.
const welcome = () => card('No queues yet', null,
  dim('A queue appears with its first task. Press Enqueue, or try a queue named demo in a terminal:'),
  h('pre', {}, 'delayq enqueue -q demo --in 10s hello\ndelayq consume -q demo --print'),
  dim('From any other language:'),
  h('pre', {}, `curl ${location.origin}${location.pathname.replace(/[^/]*$/, '')}v1/queues/demo/tasks -d '{"payload": "hello", "delay": "10s"}'`));

/** noQueues gives the examples only to a token that could follow them. */
const noQueues = () => (hasAllQueues() && may('enqueue') ? welcome() : card('No queues yet', null,
  dim('A queue appears with its first task.', !hasAllQueues() && ` This token sees only these: ${ownQueues().join(', ') || 'none'}.`)));

/** A browser drops "." and ".." from a path, so it cannot ask about queues with those names. */
const isReachable = (name) => name !== '.' && name !== '..';

async function statsOfEach(names, signal) {
  const all = [];
  const unread = names.entries();
  await Promise.all(Array.from({ length: concurrentReads }, async () => {
    for (const [i, name] of unread) all[i] = await getStats(name, signal);
  }));
  return all;
}

async function readPage(after, signal) {
  const { queues } = await get('v1/queues', signal);
  const later = queues.filter((name) => name > after && isReachable(name));
  const shown = later.slice(0, pageSize);
  return {
    stats: await statsOfEach(shown, signal),
    next: later.length > pageSize && shown.at(-1),
    total: queues.length,
    others: queues.filter((name) => isReachable(name) && !shown.includes(name)),
    unreachable: queues.filter((name) => !isReachable(name)),
  };
}

function overdueWarning(all) {
  const overdue = all.filter((stats) => troubleOf(stats)?.tone === 'bad');
  return overdue.length > 0 && callout('bad', h('p', {},
    h('b', {}, `${count(overdue.length, 'queue')} ${overdue.length === 1 ? 'has' : 'have'} overdue work and no consumer: `),
    overdue.map(({ queue }, i) => [i > 0 && ', ', pageLink('queue', { q: queue }, queue)])));
}

function status(stats) {
  const trouble = troubleOf(stats);
  if (trouble) return [badge(trouble.label, trouble.tone), stats.paused && trouble.label !== 'Paused' && [' ', badge('Paused', 'warning')]];
  if (!hasConsumer(stats)) return badge('Idle', 'none');
  const late = Math.max(lateBy(stats, stats.oldest_ready), lateBy(stats, stats.oldest_tick));
  return late > onTime ? badge(`${duration(late)} late`, 'warning') : badge('On time', 'good');
}

const withStatus = (stats, wanted) => stats.consumers.filter((consumer) => consumer.status === wanted);

const stateColumn = (state) => [capitalized(state), (stats) => (stats[state]
  ? h('a', { href: link('tasks', { q: stats.queue, state }), class: state === 'dead' ? 'error' : '' }, count(stats[state]))
  : dimSpan(0))];

const queueTable = (all) => table(all, (stats) => stats.queue, {
  Queue: ({ queue }) => pageLink('queue', { q: queue }, h('b', {}, queue)),
  Status: (stats) => h('span', {}, status(stats)),
  ...Object.fromEntries(states.map(stateColumn)),
  Leader: (stats) => withStatus(stats, 'leader')[0]?.host ?? dimSpan('none'),
  Standbys: (stats) => withStatus(stats, 'standby').length,
});

export function queuesPage(params, signal) {
  let others;
  const page = poll(signal, async () => {
    const read = await readPage(params.after ?? '', signal);
    if (read.others.length) others ??= poll(signal, () => statsOfEach((page.value ?? read).others, signal), otherPagesInterval);
    return read;
  });
  const ofOtherPages = () => others?.value?.filter(({ queue }) => page.value.others.includes(queue)) ?? [];
  return () => [
    page.value && overdueWarning([...page.value.stats, ...ofOtherPages()]),
    spread(h('h1', {}, 'Queues'), enqueueButton()),
    loaded(page, ({ stats, next, total, unreachable }) => (total === 0 ? noQueues() : card(null, null,
      stats.length ? queueTable(stats) : dim('There is no queue on this page.'),
      unreachable.map((name) => dim(`A browser cannot open the queue named “${name}”. Use the command line for it.`)),
      pager('', params, next, count(total, 'queue'))))),
  ];
}
