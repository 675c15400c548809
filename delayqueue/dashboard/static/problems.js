// Says why a request failed. The API's own advice names its fields and routes, which the user of a page cannot use.
import { session } from './session.js';
import { capitalized } from './text.js';
import { duration } from './time.js';

/** A Problem has the API's code, if the server gave one. It is uncertain if a change may have been made all the same. */
export class Problem extends Error {
  constructor(message, { code, uncertain = false } = {}) {
    super(uncertain ? `${message} The change may have been made, or may still be.` : message);
    Object.assign(this, { code, uncertain });
  }
}

/** mayBePartlyDone reports whether a request that changes many tasks may have changed some before it failed. */
export const mayBePartlyDone = (problem) => problem.uncertain || ['unavailable', 'full'].includes(problem.code);

/** noAnswer takes how long the request waited, if it timed out. */
export const noAnswer = (waited, writes) =>
  new Problem(waited ? `The server did not answer within ${duration(waited)}.` : 'The server does not answer.', { uncertain: writes });

const sentences = {
  changed: 'Refused: the task has changed since this page showed it. Look at it again before you act.',
  not_found: 'It no longer exists.',
  duplicate: 'Another task has that ID. Choose another ID.',
  running: 'Refused: the task has started.',
  unfinished: 'Refused: the task is waiting to run already.',
  finished: 'Refused: the task has finished.',
  full: 'The store is full. Run delayq doctor to see what takes its space.',
  unauthorized: 'The server needs another token. Sign in again.',
  outcome_unknown: 'The store did not answer in time.',
  store_denied: 'The store refused the server’s login.',
  newer_format: 'A later release of delayq wrote this data. Upgrade the server.',
};

/** labels are the controls that fill the API's fields. */
const labels = { delay: 'Delay', due: 'Time', id: 'ID', id_prefix: 'ID starts with', over: 'Spread over', by: 'Shift by' };

/** reworded drops the operation that the detail of a bad request starts with, and names the control at fault. */
function reworded(detail) {
  const cause = detail.replace(/^.*?invalid input: /, '').replace(/^(?:body\.|query\.)?(\w+): /, (_, name) => `${labels[name] ?? name}: `);
  return `${capitalized(cause)}.`;
}

function unavailable(detail) {
  if (detail.includes('the server is stopping')) return 'The request was refused, because the server is stopping.';
  return 'The server cannot reach its store, or is too busy.';
}

const forbidden = (detail) => `Refused: ${detail.split(';')[0]}.${session.token ? ' Sign out to use another token.' : ''}`;

const sentenceOf = { invalid: reworded, unavailable, forbidden };

/** refusal takes a response's status and body. One with no code is from a proxy. */
export function refusal(status, { code, detail }, writes) {
  const uncertain = writes && status >= 500 && [undefined, 'outcome_unknown', 'internal'].includes(code);
  if (!code) return new Problem(`The server, or a proxy in front of it, answered ${status}.`, { uncertain });
  const message = sentences[code] ?? sentenceOf[code]?.(detail) ?? `The server says: ${detail}.`;
  return new Problem(message, { code, uncertain });
}
