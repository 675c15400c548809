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

/**
 * poll calls read again and again until signal ends, and the less often the slower that is.
 * It returns a source, whose value is the last that was read, and whose problem is set while reads fail.
 */
export function poll(signal, read, interval = 2000) {
  const source = { value: undefined, problem: undefined, readAt: undefined, took: 0, staleAt: Date.now() + tolerance };
  if (!signal.aborted) sources.add(source);
  signal.addEventListener('abort', () => sources.delete(source));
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
  refreshAll();
});

/** freshness says when the oldest data on the page was read, whether any is stale, and why. */
export function freshness() {
  const all = [...sources].filter(({ problem }) => problem?.code !== 'invalid'); // that is a bad filter, not an outage
  const times = all.map((source) => source.readAt).filter(Boolean);
  return {
    readAt: times.length ? Math.min(...times) : undefined,
    stale: all.some((source) => source.problem || Date.now() > source.staleAt),
    problem: all.find((source) => source.problem)?.problem,
  };
}

/** loaded returns the view of a source's value, or says why there is none yet. */
export const loaded = (source, view) => (source.readAt ? view(source.value) : dim(source.problem?.message ?? 'Loading…'));
