// The buttons that change one task. Each sends the revision that the user saw, so that the
// server refuses it if the task has changed since.
import { getTask, taskPath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { dim } from '../dom.js';
import { Problem } from '../problems.js';
import { unfinished, waiting } from '../states.js';
import { dated, inSentence } from '../time.js';
import { change, changeButton, postButton } from './buttons.js';
import { timingOf, unlessPast, whenFields } from './when.js';

const asSeen = (task, action = '', params = {}) => taskPath(task, action, { if_revision: task.revision, ...params });

/** maxTries is how often an action is sent again, if further attempts keep changing its task. */
const maxTries = 5;

/** isSameWork reports whether a task has been neither replaced nor rescheduled. Attempts leave these fields alone. */
const isSameWork = (a, b) => ['scheduled_for', 'kind', 'group'].every((key) => a[key] === b[key]);

function describeChange(seen, current) {
  const how = isSameWork(seen, current) ? '' : ' It has been rescheduled or replaced.';
  const now = waiting.includes(current.state) ? `${current.state}, and due at ${dated(current.due)}` : current.state;
  return `Refused: the task has changed since this page showed it.${how} It is now ${now}.`;
}

/**
 * actOnSeen calls an action's send with the task that the user saw. If that has changed, it says how, and
 * if the task is still in one of the action's states, offers to go on. It then follows the task through
 * further attempts, since one that fails every second could never be changed otherwise.
 */
async function actOnSeen(seen, action, tries = 1) {
  try {
    return await action.send(seen);
  } catch (problem) {
    const current = problem.code === 'changed' && await getTask(seen);
    if (!current) throw problem;
    if (!action.states.includes(current.state)) throw new Problem(describeChange(seen, current));
    if (tries > 1 && isSameWork(seen, current)) return actOnSeen(current, action, tries - 1);
    throw new Question(describeChange(seen, current), action.anyway, () => actOnSeen(current, action, maxTries));
  }
}

const openRescheduleDialog = (task) => openDialog({
  title: `Reschedule ${task.id}`,
  body: (values) => [dim('When this page showed it, its due time was ', inSentence(task.due), '.'), whenFields(values, '30m or 7d. 0 is now')],
  verb: 'Reschedule',
  submit(values) {
    if (!values.delay && !values.time) throw new Problem('Give a delay, or pick a time.');
    const send = (seen) => change('PATCH', asSeen(seen), timingOf(values)).then(() => `${task.id} is rescheduled.`);
    return unlessPast(values, () => actOnSeen(task, { send, states: waiting, anyway: 'Reschedule it anyway' }));
  },
});

const cancel = {
  send: (seen) => change('DELETE', asSeen(seen, '', { force: seen.state === 'running' })).then(() => `${seen.id} is cancelled.`),
  states: unfinished,
  anyway: 'Cancel it, even if it is running',
};

const openCancelDialog = (task) => openDialog({
  title: `Cancel ${task.id}?`,
  body: () => dim(task.state === 'running'
    ? 'It is running, and may do its work all the same. Its result will be dropped, and it will not be tried again.'
    : 'No further attempt will start, unless someone presses Retry.'),
  verb: 'Cancel the task',
  submit: () => actOnSeen(task, cancel),
});

const retried = (task) => `${task.id} is due now. It will run again when a consumer takes it.`;

const retry = { send: (seen) => change('POST', asSeen(seen, '/retry')).then(() => retried(seen)), states: [] };

const openRetryDialog = (task) => openDialog({
  title: `Retry ${task.id}?`,
  body: () => dim(task.state === 'done'
    ? 'It has succeeded already. A retry does its work a second time, and erases any result.'
    : 'It was cancelled. A retry makes it due now, and keeps any checkpoint.'),
  verb: 'Retry the task',
  submit: () => actOnSeen(task, retry),
});

export function taskButtons(task) {
  const right = 'enqueue';
  // Each has a key, so that the focus never passes to a button that does something else.
  const opening = (label, open) => changeButton(label, task.id, () => open(task), { key: label, right });
  if (waiting.includes(task.state)) return [opening('Reschedule', openRescheduleDialog), opening('Cancel', openCancelDialog)];
  if (task.state === 'running') return [opening('Cancel', openCancelDialog)];
  if (task.state === 'dead') return [postButton('Retry', task.id, asSeen(task, '/retry'), retried(task), right)];
  return [opening('Retry', openRetryDialog)];
}
