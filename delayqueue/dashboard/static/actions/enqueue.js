// Enqueues a task once, however often the form is sent, and erases no task without asking.
import { change, changeButton } from '../action.js';
import { getTask, queuePath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { field, h } from '../dom.js';
import { goTo, query } from '../links.js';
import { priorityInput } from '../parts/filter.js';
import { Problem } from '../problems.js';
import { timingOf, unlessPast, whenFields } from './when.js';

/** newID does not use crypto.randomUUID, which a page has only over HTTPS or from localhost. */
const newID = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');

const fields = (queue, values) => [
  !queue && field('Queue', { name: 'queue', defaultValue: 'default', required: true }),
  h('div', { class: 'fields' },
    field('ID', { name: 'id', placeholder: 'Random if left empty', autocomplete: 'off' }), field('Kind', { name: 'kind' })),
  whenFields(values, '30m or 7d. Empty is now'),
  h('div', { class: 'fields' }, field('Group', { name: 'group' }), field('Priority', { ...priorityInput, placeholder: '0' })),
  field('Payload', { name: 'payload', rows: 3 }, 'textarea'),
];

function openEnqueueDialog(queue) {
  const ownID = newID();
  /** unanswered has the tasks that this form may have stored, each with the revision that it was to replace. */
  const unanswered = new Map();
  const keyOf = (task) => `${task.queue}/${task.id}`;

  /** store writes a task only if its ID is free, or still has the revision that it is to replace. So it is safe to repeat. */
  async function store(task, replaces) {
    const { queue: q, ...body } = task;
    try {
      await change('POST', `${queuePath(q)}/tasks?${query({ if_revision: replaces })}`, { ...body, if_exists: replaces ? undefined : 'refuse_any' });
      return `${task.id} is enqueued.`;
    } catch (problem) {
      if (problem.uncertain) {
        unanswered.set(keyOf(task), replaces);
        throw new Problem(`${problem.message} Press Enqueue again: that cannot make a second task.`);
      }
      const sentBefore = task.id === ownID || unanswered.has(keyOf(task));
      if (sentBefore && ['duplicate', 'changed'].includes(problem.code)) return `${task.id} was stored already, so nothing was added or changed.`;
      throw problem;
    }
  }

  async function enqueue(task, isOpen) {
    const storeAndShow = async (replaces) => {
      const text = await store(task, replaces);
      if (isOpen()) goTo('task', { q: task.queue, id: task.id });
      return text;
    };
    if (task.id === ownID || unanswered.has(keyOf(task))) return storeAndShow(unanswered.get(keyOf(task)));
    const existing = await getTask(task);
    if (!existing) return storeAndShow();
    if (!['dead', 'done', 'cancelled'].includes(existing.state)) {
      throw new Problem(`The task ${task.id} exists, and is ${existing.state}. Choose another ID, or cancel that task first.`);
    }
    throw new Question(`A ${existing.state} task has the ID ${task.id}. A new one would erase it, with its payload and its attempts.`,
      `Replace the ${existing.state} task`, () => storeAndShow(existing.revision));
  }

  openDialog({
    title: queue ? `Enqueue a task in ${queue}` : 'Enqueue a task',
    body: (values) => fields(queue, values),
    verb: 'Enqueue',
    submit(values, isOpen) {
      const { id = ownID, kind, group, priority, payload } = values;
      const task = { queue: queue ?? values.queue, id, kind, group, priority: priority && Number(priority), payload, ...timingOf(values) };
      if (!task.queue) throw new Problem('Give the name of a queue.');
      return unlessPast(values, () => enqueue(task, isOpen));
    },
  });
}

/** enqueueButton asks for the queue too, if it is given none. */
export const enqueueButton = (queue) => changeButton('Enqueue', undefined, () => openEnqueueDialog(queue), { class: 'primary' });
