import { get, queuePath } from '../api.js';
import { forecastChart, latenessChart } from '../charts.js';
import { badge, card, dim, h, redraw, table } from '../dom.js';
import { count, duration, lateness, millis, relative } from '../format.js';
import { link } from '../links.js';
import { follow, live, painted } from '../live.js';
import { eventFeed } from './events.js';
import { frame, states } from './frame.js';

const maxStarts = 300;
const forecastSteps = 24;

const tiles = (stats) => states.map((state) =>
  h('a', { class: 'card tile', 'data-tone': stats[state] ? state : 'none', href: link('tasks', { q: stats.queue, state }) },
    state, h('b', {}, count(stats[state]))));

const consumers = (stats) => card('Consumers',
  stats.oldest_ready && h('span', { class: 'dim' }, 'the oldest ready task was due ', relative(stats.oldest_ready)),
  stats.consumers.length
    ? table(stats.consumers, {
      Consumer: (consumer) => h('span', { class: 'id' }, consumer.id),
      Status: (consumer) => badge(consumer.status),
      Handlers: (consumer) => (consumer.working ? consumer.concurrency || 'over HTTP' : 'idle'),
    })
    : [dim('None is running, so tasks wait. To start one:'), h('pre', {}, `delayq consume -q ${stats.queue} --print`)]);

function punctuality(starts) {
  if (!starts.length) return card('Lateness', null, dim('No task has started lately.'));
  const sorted = starts.map((start) => start.late).sort((a, b) => a - b);
  const summary = `median ${duration(sorted[sorted.length >> 1])}, worst ${duration(sorted.at(-1))} of the last ${sorted.length}`;
  return card('Lateness', h('span', { class: 'dim' }, summary), latenessChart(starts));
}

function forecast(q, signal) {
  const spans = [['Next hour', 3600], ['Next day', 86400], ['Next 24 days', 24 * 86400]];
  const span = h('select', { 'aria-label': 'How far ahead', change: () => dispatchEvent(new Event('changed')) },
    spans.map(([name, value]) => h('option', { value }, name)));
  return card('Due next', span, live(signal, async () => {
    const seconds = span.value / forecastSteps;
    const { counts } = await get(`${queuePath(q)}/forecast?step=${seconds}s&steps=${forecastSteps}`, signal);
    return counts.some(Boolean) ? forecastChart(counts, seconds * 1000) : dim('No task falls due in that time.');
  }));
}

export function overviewPage({ q }, signal) {
  const [counts, members] = [h('div', { class: 'tiles' }), h('div', { class: 'stack' })];
  const starts = [];
  const [chart, repaint] = painted(() => punctuality(starts));
  const feed = eventFeed(5);
  follow(q, signal, (event) => {
    feed.add(event);
    if (event.type !== 'started' || !event.task.started || !event.task.due) return;
    starts.push({ at: millis(event.task.started), late: lateness(event.task) });
    starts.splice(0, starts.length - maxStarts);
    repaint();
  });
  return [
    ...frame(q, 'queue', signal, (stats) => {
      redraw(counts, tiles(stats));
      redraw(members, consumers(stats));
    }),
    counts,
    h('div', { class: 'pair' }, chart, forecast(q, signal), members,
      card('Live events', h('a', { href: link('events', { q }) }, 'See more'), feed.region)),
  ];
}
