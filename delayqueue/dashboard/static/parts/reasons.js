// Why a task waits, in words.
import { taskLink } from '../links.js';

/** Each reason has a sentence for a task's page, and a label for a list. */
const reasons = {
  not_due: ['It is not due yet.', 'Not due'],
  backing_off: ['It is backing off after an attempt that failed or was lost.', 'Backing off'],
  snoozed: ['Its handler put it off.', 'Snoozed'],
  no_handler: ['The consumer has no handler for its kind.', 'No handler'],
  paused: ['The queue is paused.', 'Queue paused'],
  group_paused: ['Its group is paused.', 'Group paused'],
  group_order: ['Its group is ordered.', 'Ordering'],
  group_concurrency: ['Its group has as many attempts at work as its rule allows.', 'Concurrency limit'],
  group_rate: ['It waits until its group’s rate allows another start.', 'Rate limit'],
  no_consumer: ['No consumer is running. Start the service that handles this queue.', 'No consumer'],
  consumer_full: ['All of the consumers’ handlers are busy.', 'Busy handlers'],
  in_line: ['It is in line for a consumer.', 'No limit: it is in line'],
};

// A later release may have more reasons.
export const reasonSentence = (reason) => reasons[reason]?.[0] ?? reason;

export const reasonLabel = (reason) => reasons[reason]?.[1] ?? reason;

/** waitsFor links to the task that a task or a group waits for, if there is one. */
export const waitsFor = (queue, { waits_for: id }) => id && ['waits for ', taskLink({ queue, id })];
