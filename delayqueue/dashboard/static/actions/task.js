// The buttons that change one task. Each sends the revision that the user saw, so that the
// server refuses it if the task has changed since.
import { change, changeButton, postButton } from '../action.js';
import { getTask, taskPath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { dim } from '../dom.js';
import { Problem } from '../problems.js';
import { inSentence } from '../time.js';
import { timingOf, unlessPast, whenFields } from './when.js';

const asSeen = (task, action = '', params = {}) => taskPath(task, action, { if_revision: task.revision, ...params });

/**
 * askAgain handles a refusal because the task has changed. A task that fails every few seconds could
 * never be changed otherwise, so if it is now in one of some states the user may go on all the same.
 */
const askAgain = (task, states, verb, proceed) => async (problem) => {
  const current = problem.code === 'changed' && await getTask(task);
  if (!current) throw problem;
  const news = `Refused: the task has changed since this page showed it. It is now ${current.state}.`;
  throw states.includes(current.state) ? new Question(news, verb, proceed) : new Problem(news);
};

function openRescheduleDialog(task) {
  const move = (path, values) => change('PATCH', path, timingOf(values)).then(() => `${task.id} is rescheduled.`);
  openDialog({
    title: `Reschedule ${task.id}`,
    body: (values) => [dim('Its due time is ', inSentence(task.due), '.'), whenFields(values, '30m or 7d. 0 is now')],
    verb: 'Reschedule',
    submit(values) {
      if (!values.delay && !values.time) throw new Problem('Give a delay, or pick a time.');
      return unlessPast(values, () => move(asSeen(task), values)
        .catch(askAgain(task, ['scheduled', 'ready'], 'Reschedule it anyway', () => move(taskPath(task), values))));
    },
  });
}

function openCancelDialog(task) {
  const force = task.state === 'running';
  const cancel = (path) => change('DELETE', path).then(() => `${task.id} is cancelled.`);
  openDialog({
    title: `Cancel ${task.id}?`,
    body: () => dim(force
      ? 'It is running, and may do its work all the same. Its result will be dropped, and it will not be tried again.'
      : 'No further attempt will start, unless someone presses Retry.'),
    verb: 'Cancel the task',
    submit: () => cancel(asSeen(task, '', { force }))
      .catch(askAgain(task, ['scheduled', 'ready', 'running'], 'Cancel it, even if it is running', () => cancel(taskPath(task, '', { force: true })))),
  });
}

const retried = (task) => `${task.id} is due now. It will run again when a consumer takes it.`;

const openRetryDialog = (task) => openDialog({
  title: `Retry ${task.id}?`,
  body: () => dim(task.state === 'done' ? 'It has succeeded already. A retry does its work a second time.' : 'It was cancelled. A retry makes it due now.'),
  verb: 'Retry the task',
  submit: () => change('POST', asSeen(task, '/retry')).then(() => retried(task), askAgain(task, [])),
});

export function taskButtons(task) {
  // Each has a key, so that the focus never passes to a button that does something else.
  const opening = (label, open) => changeButton(label, task.id, () => open(task), { key: label });
  switch (task.state) {
    case 'scheduled':
    case 'ready':
      return [opening('Reschedule', openRescheduleDialog), opening('Cancel', openCancelDialog)];
    case 'running':
      return [opening('Cancel', openCancelDialog)];
    case 'dead':
      return [postButton('Retry', task.id, asSeen(task, '/retry'), retried(task))];
    default:
      return [opening('Retry', openRetryDialog)];
  }
}
