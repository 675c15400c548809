// Calls the HTTP API, and asks for a token when the server wants one.
import { field, form } from './dialog.js';
import { query } from './links.js';

export const queuePath = (queue) => `v1/queues/${encodeURIComponent(queue)}`;

/** taskPath has the ID in the query, where even ".." survives. */
export const taskPath = (task, action = '', params = {}) =>
  `${queuePath(task.queue)}/tasks/-${action}?${query({ exact_id: task.id, ...params })}`;

let signingIn;

function signIn(refused) {
  signingIn ??= form({
    title: 'Sign in',
    text: refused ? 'The server refused that token.' : 'This server needs one of the tokens in its token file.',
    fields: [field('Token', { name: 'token', type: 'password', required: true, autocomplete: 'off', pattern: '\\s*[!-~]+\\s*' })],
    verb: 'Sign in',
    submit: ({ token }) => sessionStorage.setItem('delayq-token', token.trim()),
  }).then((given) => {
    if (!given) throw new Error('The server needs a token. Reload the page to give one.');
    signingIn = undefined;
  });
  return signingIn;
}

/** send returns a response that has succeeded, or throws its problem. */
export async function send(path, options) {
  for (;;) {
    const token = sessionStorage.getItem('delayq-token');
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Error('The server does not answer.');
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({}));
      throw Object.assign(new Error(problem.detail ?? `The server answered ${response.status}.`), { code: problem.code });
    }
    if (token === sessionStorage.getItem('delayq-token')) await signIn(token);
  }
}

export const get = async (path, signal) => (await send(path, { signal })).json();

// maxPageRequests keeps a filter that few tasks match from reading the whole queue at each refresh.
const maxPageRequests = 5;

/**
 * getPage returns up to limit items from the field of a list, and the next of the last page that it read.
 * A short or empty result is not the last if it has a next. Payloads can be large, so they are dropped.
 */
export async function getPage(path, field, { limit, after, ...filter }, signal) {
  const items = [];
  let next = after;
  let requests = 0;
  do {
    const page = await get(`${path}?${query({ ...filter, after: next, limit: limit - items.length })}`, signal);
    items.push(...page[field].map(({ payload, payload_base64, ...item }) => item));
    next = page.next;
  } while (next && items.length < limit && ++requests < maxPageRequests);
  return { [field]: items, next };
}

/** change makes a write, and has the page read everything again. */
export async function change(method, path, body) {
  const response = await send(path, { method, headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });
  dispatchEvent(new Event('changed'));
  return response.status === 204 ? undefined : response.json();
}
