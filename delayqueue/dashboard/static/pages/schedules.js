import { post } from '../actions.js';
import { getPage, queuePath } from '../api.js';
import { badge, card, dim, h, table } from '../dom.js';
import { count, relative } from '../format.js';
import { link } from '../links.js';
import { live } from '../live.js';
import { frame } from './frame.js';

function buttons({ queue, name, paused }) {
  const path = `${queuePath(queue)}/schedules/${encodeURIComponent(name)}`;
  return h('div', { class: 'row' },
    post('Run', name, `${path}/run`, `${name} has a new task.`),
    paused ? post('Resume', name, `${path}/resume`, `${name} ticks again.`) : post('Pause', name, `${path}/pause`, `${name} is paused.`));
}

function notRun({ not_run: total, skips }) {
  const last = skips.at(-1);
  return h('span', {}, count(total), last && dim(`${count(last.count)} ${last.reason}, `, relative(last.last)));
}

const scheduleTable = (schedules) => table(schedules, {
  Name: ({ queue, name }) => h('a', { href: link('tasks', { q: queue, id_prefix: `${name}@` }) }, name),
  When: ({ expr, zone }) => h('span', {}, h('code', {}, expr), dim(zone)),
  Next: ({ paused, next }) => (paused ? badge('paused') : relative(next[0])),
  Last: (schedule) => relative(schedule.last_tick) || 'never',
  'Ticks not run': notRun,
  Actions: buttons,
});

export const schedulesPage = ({ q, after }, signal) => [
  ...frame(q, 'schedules', signal),
  live(signal, async () => {
    const { schedules, next } = await getPage(`${queuePath(q)}/schedules`, 'schedules', { after, limit: 100 }, signal);
    if (!schedules.length) {
      return card('No schedules yet', null, dim('A schedule makes a task at each tick of a cron expression. To add one:'),
        h('pre', {}, `delayq schedule put -q ${q} report '30 2 * * *' --zone Europe/Berlin`));
    }
    return card(null, null, scheduleTable(schedules), next && h('a', { href: link('schedules', { q, after: next }) }, 'Next page'));
  }),
];
