// The buttons that change something.
import { change, queuePath, taskPath } from './api.js';
import { field, form, notify } from './dialog.js';
import { button } from './dom.js';
import { link } from './links.js';

/** post returns a button that acts at once, and says how it went. */
export const post = (label, object, path, done) =>
  button(label, () => change('POST', path).then(() => notify(done), (error) => notify(error.message)), { 'aria-label': `${label} ${object}` });

const whenField = (required) => field('When', { name: 'when', required, placeholder: '30m, 7d, or 2030-01-31T09:00:00Z' });

const timing = (when) => (/^\d{4}-/.test(when?.trim()) ? { due: when.trim() } : { delay: when?.trim() });

export const enqueueButton = (queue) => button('Enqueue', () => form({
  title: 'Enqueue a task',
  fields: [
    !queue && field('Queue', { name: 'queue', value: 'default', required: true }),
    field('ID', { name: 'id', placeholder: 'A UUID if left empty' }),
    field('Kind', { name: 'kind' }),
    whenField(false),
    field('Payload', { name: 'payload', rows: 3 }, 'textarea'),
  ],
  verb: 'Enqueue',
  async submit({ queue: chosen = queue, when, ...task }) {
    const { id } = await change('POST', `${queuePath(chosen)}/tasks`, { ...task, ...timing(when) });
    location.hash = link('task', { q: chosen, id });
  },
}), { class: 'primary' });

const rescheduleButton = (task) => button('Reschedule', () => form({
  title: `Reschedule ${task.id}`,
  fields: [whenField(true)],
  verb: 'Reschedule',
  submit: ({ when }) => change('PATCH', taskPath(task), timing(when)),
}), { 'aria-label': `Reschedule ${task.id}` });

const cancelButton = (task, force) => button('Cancel', () => form({
  title: `Cancel ${task.id}?`,
  text: force ? 'It is running. Its handler will be told to stop.' : 'It will not run, unless it is retried.',
  verb: 'Cancel the task',
  submit: () => change('DELETE', taskPath(task, '', { force })),
}), { 'aria-label': `Cancel ${task.id}` });

const runAgainButton = (task) => button('Retry', () => form({
  title: `Run ${task.id} again?`,
  text: `It is ${task.state}, and would run now.`,
  verb: 'Retry',
  submit: () => change('POST', taskPath(task, '/retry')),
}), { 'aria-label': `Retry ${task.id}` });

export function taskButtons(task) {
  switch (task.state) {
    case 'scheduled':
    case 'ready':
      return [rescheduleButton(task), cancelButton(task, false)];
    case 'running':
      return cancelButton(task, true);
    case 'dead':
      return post('Retry', task.id, taskPath(task, '/retry'), `${task.id} will run again.`);
    default:
      return runAgainButton(task);
  }
}

export const retryAllButton = (queue, filter) => button('Retry all', () => form({
  title: 'Retry these dead tasks?',
  text: 'All that match the filter, on every page, would run now.',
  verb: 'Retry all',
  async submit() {
    const { changed } = await change('POST', `${queuePath(queue)}/bulk`, { action: 'retry', ...filter });
    notify(`${changed} will run again.`);
  },
}));
