import { scheduleButtons } from '../actions/schedule.js';
import { getPage, queuePath, withReadTime } from '../api.js';
import { badge, card, dim, h, row, shortened, table } from '../dom.js';
import { pageLink } from '../links.js';
import { queueFrame } from '../parts/frame.js';
import { onTime } from '../parts/health.js';
import { pager } from '../parts/pager.js';
import { loaded, poll } from '../poll.js';
import { unfinished } from '../states.js';
import { count } from '../text.js';
import { clock, distance, inCell, millis } from '../time.js';

const pageSize = 100;
/** maxOverdue is where the server stops counting a schedule's overdue ticks. */
const maxOverdue = 1000;
/** ticksMadeUp is how many overdue ticks still run, by the schedule's policy for missed ticks. */
const ticksMadeUp = { skip: 0, once: 1, each: 100 };

const skipReasons = { missed: 'missed', overlap: 'skipped while an earlier run was unfinished', paused: 'skipped while paused' };

const isOverdue = (schedule, readAt) => schedule.overdue > 0 && readAt - millis(schedule.next[0]) > onTime;

const atLeast = ({ overdue }) => (overdue >= maxOverdue ? 'at least ' : '');

const waitsForLastRun = (schedule) => schedule.overlap === 'wait' && unfinished.includes(schedule.last_task?.state);

function nextTick(schedule, readAt) {
  const { paused, overdue, next: [next] } = schedule;
  if (paused) return badge('paused');
  if (!isOverdue(schedule, readAt)) return inCell(next) ?? 'none';
  return h('div', {},
    badge(`${atLeast(schedule)}${count(overdue, 'tick')} overdue`, 'bad'),
    h('small', {}, `since ${clock(next)}, ${distance(next)}`),
    waitsForLastRun(schedule) && h('small', {}, 'It waits for the last run to finish.'));
}

/** missedSoFar tells of the overdue ticks that will not run. The schedule counts them only once a consumer acts on it. */
function missedSoFar(schedule) {
  const runs = ticksMadeUp[schedule.missed] || Number(waitsForLastRun(schedule)); // a tick that only waits is not missed yet
  if (schedule.overdue <= runs) return undefined;
  const rest = runs === 0 ? 'None of them will run.' : `At most the latest ${runs === 1 ? 'tick' : count(runs, 'tick')} will run.`;
  return `Missed so far: ${atLeast(schedule)}${count(schedule.overdue - runs)}. ${rest}`;
}

function notRun(schedule, readAt) {
  const missed = isOverdue(schedule, readAt) && missedSoFar(schedule);
  const last = schedule.skips.at(-1);
  return h('div', {},
    missed && h('p', { class: 'error' }, missed),
    (schedule.not_run > 0 || !missed) && h('p', {}, schedule.not_run ? count(schedule.not_run) : 'none missed', missed && ' before that'),
    last && h('small', {}, `Last: ${count(last.count)} ${skipReasons[last.reason] ?? last.reason}, up to ${clock(last.last)}`));
}

function lastRun({ queue, last_task: task, last_tick: tick }) {
  if (!task) return tick ? h('div', {}, 'No task is kept', h('small', {}, `The last tick was at ${clock(tick)}`)) : 'never';
  const error = task.state !== 'done' && task.history.at(-1)?.error;
  return h('div', {},
    pageLink('task', { q: queue, id: task.id }, badge(task.state)), ` ${distance(task.scheduled_for)}`,
    h('small', {}, clock(task.scheduled_for)),
    error && h('div', { class: 'error' }, shortened(error)));
}

/** A damaged schedule has only its name. */
const unlessDamaged = (cell) => (schedule) => schedule.expr && cell(schedule);

const scheduleTable = (schedules, readAt) => table(schedules, (schedule) => schedule.name, {
  Name: ({ queue, name }) => pageLink('tasks', { q: queue, id_prefix: `${name}@` }, name),
  When: ({ expr, zone }) => (expr
    ? h('div', {}, h('code', {}, expr), h('small', {}, zone))
    : h('span', { class: 'error' }, 'It is damaged, and does not tick. Store it again with delayq schedule put.')),
  'Next tick': unlessDamaged((schedule) => nextTick(schedule, readAt)),
  'Last run': unlessDamaged(lastRun),
  'Ticks not run': unlessDamaged((schedule) => notRun(schedule, readAt)),
  Actions: unlessDamaged((schedule) => row(scheduleButtons(schedule))),
});

const noSchedules = (q) => card('No schedules yet', null,
  dim('A schedule makes a task at each tick of a cron expression. To add one:'),
  h('pre', {}, `delayq schedule put -q ${q} NAME '30 2 * * *' --zone Europe/Berlin`));

export function schedulesPage(params, signal) {
  const { q, after } = params;
  const { stats, frame } = queueFrame(q, 'schedules', signal);
  const read = () => getPage(`${queuePath(q)}/schedules`, 'schedules', { after, limit: pageSize, last_task: true }, signal);
  const page = poll(signal, () => withReadTime(read));
  return () => [
    frame(),
    loaded(page, ({ items, next, readAt }) => (!items.length && !after ? noSchedules(q) : card(null, null,
      items.length ? scheduleTable(items, readAt) : dim('There are no more schedules.'),
      pager('schedules', params, next, stats.value && count(stats.value.schedules ?? 0, 'schedule'))))),
  ];
}
