// Reads and shows a queue's latest events.
import { queuePath, request } from '../api.js';
import { badge, dim, h, table } from '../dom.js';
import { query, taskLink } from '../links.js';
import { poll } from '../poll.js';
import { clock } from '../time.js';

/** maxEvents is the most that one request reads, and that a page keeps. */
const maxEvents = 2000;
/** lookBack has the numbers of the store's revisions to start from, each for when the one before has too many events. */
const lookBack = [500, 50, 5];

/** messagesOf yields the fields of each server-sent event. An EventSource could not send a token. */
async function* messagesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
      const blocks = (rest + chunk.value).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks) {
        yield Object.fromEntries(block.split('\n').map((line) => [line.split(':', 1)[0], line.slice(line.indexOf(':') + 2)]));
      }
    }
  } finally {
    await reader.cancel();
  }
}

/** collect returns a response's events and the position after them, or null if it has too many or ends in a problem. */
async function collect(response) {
  const read = { events: [], position: undefined };
  for await (const message of messagesOf(response)) {
    if (message.event === 'problem' || read.events.length === maxEvents) return null;
    read.position = message.id ?? read.position;
    if (message.data) read.events.push({ key: message.id, ...JSON.parse(message.data) });
  }
  return read;
}

/**
 * pollEvents returns a source of a queue's latest events, oldest first and with no gap. It goes on from
 * the last read. If that fails or there is too much to catch up with, it starts again near the present.
 */
export function pollEvents(q, signal) {
  const readFrom = (params, headers) =>
    request('GET', `${queuePath(q)}/events?${query({ ...params, no_follow: true, no_payload: true })}`, { signal, headers, read: collect });
  let known = { events: [] };
  return poll(signal, async () => {
    const more = known.position && await readFrom({}, { 'Last-Event-ID': known.position }).catch(() => null);
    if (more) {
      known = { events: [...known.events, ...more.events].slice(-maxEvents), position: more.position };
      return known.events;
    }
    for (const back of lookBack) {
      known = await readFrom({ back }) ?? { events: [] };
      if (known.position) return known.events;
    }
    throw new Error('The latest events cannot be read.');
  }, 1000);
}

/** eventTable shows the last of some events, newest first. */
export function eventTable(events, size, moreColumns) {
  if (!events.length) return dim('The queue has no event among the store’s latest changes.');
  return table(events.slice(-size).reverse(), (event) => event.key, {
    Time: (event) => event.time && h('time', { dateTime: event.time, title: event.time }, clock(event.time)),
    Event: (event) => badge(event.type),
    Task: (event) => taskLink(event.task),
    ...moreColumns,
  });
}
