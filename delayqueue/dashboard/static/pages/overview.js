import { get, queuePath } from '../api.js';
import { badge, card, dim, dimSpan, h, table } from '../dom.js';
import { link, pageLink } from '../links.js';
import { forecastChart, latenessChart } from '../parts/charts.js';
import { eventTable, pollEvents } from '../parts/event-feed.js';
import { queueFrame } from '../parts/frame.js';
import { loaded, poll } from '../poll.js';
import { states } from '../states.js';
import { count } from '../text.js';
import { duration, lateness, millis } from '../time.js';

const maxStarts = 300;
const forecastSteps = 24;
const forecastSpans = [['Next hour', 3600], ['Next day', 86400], ['Next 24 days', 24 * 86400]];

const tiles = (q, stats) => h('div', { class: 'tiles' }, states.map((state) =>
  h('a', { class: 'card tile', 'data-tone': stats?.[state] ? state : 'none', href: link('tasks', { q, state }) },
    state, h('b', {}, stats ? count(stats[state]) : '–'))));

function handlers({ working, concurrency }) {
  if (!working) return 'takes no tasks';
  return concurrency || 'over HTTP';
}

const consumerTable = ({ consumers }) => (consumers.length
  ? table(consumers, (consumer) => consumer.id, {
    Consumer: (consumer) => h('span', { class: 'id' }, consumer.id),
    Status: (consumer) => badge(consumer.status),
    Handlers: handlers,
  })
  : dim('None is running. A program that receives tasks over HTTP counts as one only while it asks for tasks or holds some.'));

function latenessCard(source) {
  const starts = (source.value ?? []).filter(({ type, task }) => type === 'started' && task.started && task.due)
    .slice(-maxStarts).map(({ task }) => ({ at: millis(task.started), late: lateness(task) }));
  if (!starts.length) return card('Lateness', null, loaded(source, () => dim('No task has started among the store’s latest changes.')));
  const sorted = starts.map((start) => start.late).sort((a, b) => a - b);
  const summary = `median ${duration(sorted[sorted.length >> 1])}, worst ${duration(sorted.at(-1))} of the last ${sorted.length}`;
  return card('Lateness', dimSpan(summary), latenessChart(starts));
}

/** forecastViewer returns the view of the tasks that fall due next. */
function forecastViewer(q, signal) {
  let [[, span]] = forecastSpans;
  const forecast = poll(signal, async () => {
    const step = span / forecastSteps;
    return { step, ...await get(`${queuePath(q)}/forecast?step=${step}s&steps=${forecastSteps}`, signal) };
  });
  const onChange = (event) => {
    span = event.target.value;
    forecast.refresh();
  };
  return () => card('Due next',
    h('select', { 'aria-label': 'How far ahead', onChange }, forecastSpans.map(([label, value]) => h('option', { value }, label))),
    loaded(forecast, ({ counts, step }) => (counts.some(Boolean)
      ? forecastChart(counts, step * 1000)
      : dim(`No task falls due within ${duration(step * forecastSteps * 1000)}. The ticks of schedules are not counted here.`))));
}

export function overviewPage({ q }, signal) {
  const { stats, frame } = queueFrame(q, 'queue', signal);
  const events = pollEvents(q, signal);
  const forecast = forecastViewer(q, signal);
  return () => [
    frame(),
    tiles(q, stats.value),
    h('div', { class: 'pair' },
      latenessCard(events), forecast(),
      card('Consumers', null, loaded(stats, consumerTable)),
      card('Latest events', pageLink('events', { q }, 'See more'), loaded(events, (latest) => eventTable(latest, 5)))),
  ];
}
