import { enqueueButton } from '../actions.js';
import { get, queuePath } from '../api.js';
import { badge, card, dim, h, table } from '../dom.js';
import { count } from '../format.js';
import { link } from '../links.js';
import { live } from '../live.js';
import { states } from './frame.js';

const pageSize = 25;

const welcome = () => card('No queues yet', null,
  dim('A queue appears with its first task. Press Enqueue, or in a terminal run:'),
  h('pre', {}, 'delayq enqueue --in 10s hello\ndelayq consume --print'),
  dim('From any other language:'),
  h('pre', {}, `curl ${new URL('v1/queues/default/tasks', location)} -d '{"payload": "hello", "delay": "10s"}'`));

const withStatus = (stats, status) => stats.consumers.filter((consumer) => consumer.status === status);

const summary = (all) => table(all, {
  Queue: (stats) => h('span', {}, h('a', { href: link('queue', { q: stats.queue }) }, h('b', {}, stats.queue)), ' ', stats.paused && badge('paused')),
  ...Object.fromEntries(states.map((state) => [state[0].toUpperCase() + state.slice(1), (stats) => (stats[state]
    ? h('a', { href: link('tasks', { q: stats.queue, state }), class: state === 'dead' && 'error' }, count(stats[state]))
    : h('span', { class: 'dim' }, 0))])),
  Leader: (stats) => withStatus(stats, 'leader')[0]?.host ?? h('span', { class: stats.ready ? 'error' : 'dim' }, 'none'),
  Standbys: (stats) => withStatus(stats, 'standby').length,
});

export const queuesPage = ({ after = '' }, signal) => [
  h('div', { class: 'row spread' }, h('h1', {}, 'Queues'), enqueueButton()),
  live(signal, async () => {
    const names = (await get('v1/queues', signal)).queues.filter((name) => name > after && !/^\.\.?$/.test(name));
    if (!names.length) return welcome();
    const all = await Promise.all(names.slice(0, pageSize).map((name) => get(`${queuePath(name)}/stats`, signal)));
    return card(null, null, summary(all), names.length > pageSize && h('a', { href: link('', { after: names[pageSize - 1] }) }, 'Next page'));
  }),
];
