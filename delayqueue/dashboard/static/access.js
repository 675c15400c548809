// What the token allows. The page only hides what the server would refuse anyway.
import { get } from './api.js';
import { poll } from './poll.js';
import { session } from './session.js';
import { matchesPattern } from './text.js';

/** pollAccess keeps the token's name, queues and rights current, since the server can reload them. */
export function pollAccess(signal, onRead) {
  poll(signal, async () => {
    const access = await get('v1/access', signal);
    if (signal.aborted) return;
    // A replica of release 1 gives only read_only.
    session.access = { queues: ['*'], rights: access.read_only ? ['read'] : ['read', 'enqueue', 'work', 'admin'], ...access };
    onRead();
  });
}

/** may reports whether the token has a right. Until the server has said, it has none. */
export const may = (right) => !session.token || Boolean(session.access?.rights.includes(right));

/** ownQueues are names, or prefixes that end in "*". */
export const ownQueues = () => session.access?.queues ?? ['*'];

export const hasAllQueues = () => ownQueues().includes('*');

export const isOwnQueue = (queue) => ownQueues().some((pattern) => matchesPattern(pattern, queue));

/** isForbidden reports whether the token is known not to be allowed to read a queue or, given none, the list of queues. */
export const isForbidden = (queue) => Boolean(session.access) && (!may('read') || (Boolean(queue) && !isOwnQueue(queue)));
