// Reads and shows a queue's latest events.
import { queuePath, request } from '../api.js';
import { badge, dim, table } from '../dom.js';
import { query, taskLink } from '../links.js';
import { poll } from '../poll.js';
import { onClock } from '../time.js';

/** maxEvents is the most that a page keeps, and that it reads unless a single revision has more. */
const maxEvents = 2000;
/** lookBack has the numbers of the store's revisions to start from, each for when the one before has too many events. */
const lookBack = [500, 50, 5, 1];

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

/** collect returns a response's events and the position after them, or null if it has more than a limit or ends in a problem. */
async function collect(response, limit) {
  const read = { events: [], position: undefined };
  for await (const message of messagesOf(response)) {
    if (message.event === 'problem' || read.events.length > limit) return null;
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
  function readFrom({ back, position }) {
    const headers = position && { 'Last-Event-ID': position };
    const read = (response) => collect(response, back === 1 ? Infinity : maxEvents);
    return request('GET', `${queuePath(q)}/events?${query({ back, no_follow: true, no_payload: true })}`, { signal, headers, read });
  }

  async function goOn({ events, position }) {
    const more = await readFrom({ position }).catch(() => null);
    return more && { events: [...events, ...more.events], position: more.position };
  }

  async function startAgain() {
    for (const back of lookBack) {
      const read = await readFrom({ back });
      if (read) return read;
    }
    throw new Error('The latest events cannot be read.');
  }

  let known;
  return poll(signal, async () => {
    known &&= await goOn(known);
    known ??= await startAgain();
    known.events = known.events.slice(-maxEvents);
    return known.events;
  }, 1000);
}

/** eventTable shows the last of some events, newest first. */
export function eventTable(events, size, moreColumns) {
  if (!events.length) return dim('The queue has no event among the store’s latest changes.');
  return table(events.slice(-size).reverse(), (event) => event.key, {
    Time: (event) => onClock(event.time),
    Event: (event) => badge(event.type),
    Task: (event) => taskLink(event.task),
    ...moreColumns,
  });
}
