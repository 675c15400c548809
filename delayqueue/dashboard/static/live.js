// Keeps parts of the page current until their visit ends.
import { queuePath, send } from './api.js';
import { h, redraw } from './dom.js';
import { query } from './links.js';

const troubles = new Map();

function report(source, error) {
  if (error) troubles.set(source, error.message);
  else troubles.delete(source);
  const banner = document.getElementById('trouble');
  const text = [...troubles.values()][0] ?? '';
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
}

/** pause waits for a time, or for a change to be made. It waits on while the tab is hidden. */
async function pause(ms, signal) {
  do {
    const over = new AbortController();
    await new Promise((wake) => {
      setTimeout(wake, ms);
      addEventListener('changed', wake, { signal: over.signal });
    });
    over.abort();
  } while (document.hidden && !signal.aborted);
}

/** live returns a region that shows what draw resolves to. The slower that is, the less often it asks. */
export function live(signal, draw, attributes = { class: 'stack' }) {
  const region = h('div', attributes);
  (async () => {
    while (!signal.aborted) {
      const began = Date.now();
      try {
        redraw(region, await draw());
        report(region);
      } catch (error) {
        if (!signal.aborted) report(region, error);
      }
      await pause(Math.min(2000 + 5 * (Date.now() - began), 30000), signal);
    }
  })();
  signal.addEventListener('abort', () => report(region));
  return region;
}

/** messages yields the fields of each server-sent event. EventSource could not send a token. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = '', chunk; !(chunk = await reader.read()).done;) {
    const blocks = (rest + chunk.value).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split('\n').map((line) => [line.split(':', 1)[0], line.slice(line.indexOf(':') + 2)]));
    }
  }
}

/** follow calls handle with a queue's recent events, and then with each new one. */
export async function follow(queue, signal, handle) {
  let params = { back: 500 };
  for (let id; !signal.aborted; await pause(2000, signal)) {
    try {
      const response = await send(`${queuePath(queue)}/events?${query({ ...params, no_payload: true })}`, { signal, headers: id && { 'Last-Event-ID': id } });
      for await (const message of messages(response)) {
        id = message.id ?? id;
        if (message.data && !message.event) handle(JSON.parse(message.data));
        if (document.hidden) break; // a browser has only six connections for all of its tabs
      }
    } catch (error) { // an outage shows in the regions that poll
      if (error.code === 'compacted' || error.code === 'ahead') [id, params] = [undefined, {}];
    }
  }
}

/** painted returns a region, and a function that has it redrawn soon. */
export function painted(draw) {
  const region = h('div', { class: 'stack' }, draw());
  let timer;
  return [region, () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      redraw(region, draw());
    }, 250);
  }];
}
