// Calls the HTTP API. Every request has a time limit, and fails with a Problem.
import { query } from './links.js';
import { noAnswer, refusal } from './problems.js';
import { session, tokenRefused } from './session.js';
import { correctClock, serverTime } from './time.js';

export const defaultTimeout = 10000;

export const queuePath = (queue) => `v1/queues/${encodeURIComponent(queue)}`;

/** taskPath has the ID in the query, where even ".." survives. */
export const taskPath = (task, action = '', params = {}) =>
  `${queuePath(task.queue)}/tasks/-${action}?${query({ exact_id: task.id, ...params })}`;

const readJSON = (response) => (response.status === 204 ? undefined : response.json());

/**
 * request returns what read makes of a response that has succeeded. The time limit covers the body too.
 * Set writes to false for a POST that changes nothing.
 */
export async function request(method, path, options = {}) {
  const { body, signal, headers, timeout = defaultTimeout, read = readJSON, writes = method !== 'GET' } = options;
  const { token } = session;
  const limit = AbortSignal.timeout(timeout);
  const sent = Date.now();
  let response;
  try {
    response = await fetch(path, {
      method,
      body: JSON.stringify(body),
      headers: { ...headers, ...(body && { 'Content-Type': 'application/json' }), ...(token && { Authorization: `Bearer ${token}` }) },
      cache: 'no-store', // or the browser makes it wait for the same request from another tab
      signal: signal ? AbortSignal.any([signal, limit]) : limit,
    });
    correctClock(response.headers.get('Date'), sent);
    if (response.ok) return await read(response);
  } catch {
    throw noAnswer(limit.aborted && timeout, writes);
  }
  if (response.status === 401) tokenRefused(token);
  throw refusal(response.status, await response.json().catch(() => ({})), writes);
}

export const get = (path, signal) => request('GET', path, { signal });

/** withReadTime adds to what read returns the server's time when it began, so that data does not look worse only because it grows old. */
export async function withReadTime(read) {
  const began = Date.now();
  return { ...await read(), readAt: serverTime(began) };
}

/** getTask returns null if there is no such task. */
export const getTask = (task, signal) => get(taskPath(task), signal).catch((problem) => {
  if (problem.code !== 'not_found') throw problem;
  return null;
});

// maxPageRequests keeps a filter that few tasks match from reading the whole queue at each refresh.
const maxPageRequests = 5;

/**
 * getPage returns up to limit items from the field of a list, without payloads, and the next of the
 * last page that it read. A short or empty result is not the last if it has a next.
 */
export async function getPage(path, field, { limit, after, ...params }, signal) {
  const items = [];
  let next = after;
  let requests = 0;
  do {
    const page = await get(`${path}?${query({ ...params, no_payload: true, after: next, limit: limit - items.length })}`, signal);
    items.push(...page[field]);
    next = page.next;
  } while (next && items.length < limit && ++requests < maxPageRequests);
  return { items, next };
}
