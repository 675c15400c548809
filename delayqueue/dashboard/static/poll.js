// Keeps a page's data current, and knows when it is not.
//
// No request stays open, and a hidden tab makes none: a browser has only six connections
// to a server for all of its tabs.
import { dim } from './dom.js';
import { untilFree } from './pointer.js';
import { redraw } from './screen.js';

const maxInterval = 30000;
/** tolerance is how much longer than the last one a read may take before its data counts as stale. */
const tolerance = 3000;

const sources = new Set();

function register(source, signal) {
  if (!signal.aborted) sources.add(source);
  signal.addEventListener('abort', () => sources.delete(source));
}

/**
 * poll calls read again and again until signal ends, and the less often the slower that is.
 * It returns a source, whose value is the last that was read, and whose problem is set while reads fail.
 */
export function poll(signal, read, interval = 2000) {
  const source = { value: undefined, problem: undefined, readAt: undefined, took: 0, staleAt: Date.now() + tolerance };
  register(source, signal);
  (async () => {
    while (!signal.aborted) {
      let timer;
      const next = new Promise((resolve) => { source.refresh = resolve; });
      if (!document.hidden) timer = setTimeout(source.refresh, await update(source, read, interval));
      await next;
      clearTimeout(timer);
    }
  })();
  return source;
}

/**
 * readOnDemand is poll for a read that is too costly to repeat. It reads once, and again only at the source's
 * refresh or after a change. Its source also says whether it is reading. The page must show its problem.
 */
export function readOnDemand(signal, read) {
  const source = { value: undefined, problem: undefined, readAt: undefined, took: 0, onDemand: true, reading: true };
  register(source, signal);
  (async () => {
    while (!signal.aborted) {
      const next = new Promise((resolve) => { source.refresh = resolve; });
      if (document.hidden) await new Promise((resolve) => { document.addEventListener('visibilitychange', resolve, { once: true }); });
      await update(source, read, 0);
      source.reading = false;
      redraw();
      await next;
      source.reading = true;
      redraw();
    }
  })();
  return source;
}

/** update reads a source once, and returns how long to wait before the next time. */
async function update(source, read, interval) {
  const began = Date.now();
  let news;
  try {
    const value = await read();
    const took = Date.now() - began;
    // One slow read, as at the end of an outage, must not slow the next.
    interval = Math.min(interval + 5 * Math.min(took, source.took), maxInterval);
    news = { value, problem: undefined, readAt: began, took, staleAt: Date.now() + interval + took + tolerance };
  } catch (problem) {
    news = { problem };
  }
  if (source.readAt) await untilFree();
  Object.assign(source, news);
  redraw();
  return interval;
}

/** refreshAll has every source read again, as soon as any read that is under way has ended. */
export function refreshAll() {
  for (const source of sources) source.refresh();
}

document.addEventListener('visibilitychange', () => {
  if (document.hidden) return;
  redraw(); // the data has grown old meanwhile
  for (const source of sources) if (!source.onDemand) source.refresh();
});

/** freshness says when the oldest data on the page was read, whether any is stale, and why. */
export function freshness() {
  const all = [...sources].filter(({ problem }) => problem?.code !== 'invalid'); // that is a bad filter, not an outage
  const times = all.map((source) => source.readAt).filter(Boolean);
  const polled = all.filter((source) => !source.onDemand);
  return {
    readAt: times.length ? Math.min(...times) : undefined,
    stale: polled.some((source) => source.problem || Date.now() > source.staleAt),
    problem: polled.find((source) => source.problem)?.problem,
  };
}

/** loaded returns the view of a source's value, or says why there is none yet. */
export const loaded = (source, view) => (source.readAt ? view(source.value) : dim(source.problem?.message ?? 'Loading…'));
