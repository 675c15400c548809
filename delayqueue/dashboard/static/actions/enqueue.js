// Enqueues a task once, however often the form is sent, and erases no task without asking.
import { hasAllQueues, isOwnQueue, ownQueues } from '../access.js';
import { getTask, queuePath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { field, h } from '../dom.js';
import { goTo, query } from '../links.js';
import { priorityInput } from '../parts/filter.js';
import { Problem } from '../problems.js';
import { unfinished } from '../states.js';
import { change, changeButton } from './buttons.js';
import { timingOf, unlessPast, whenFields } from './when.js';

/** newID does not use crypto.randomUUID, which a page has only over HTTPS or from localhost. */
const newID = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, '0')).join('');

function queueField() {
  const defaultValue = isOwnQueue('default') ? 'default' : ownQueues().find((pattern) => !pattern.endsWith('*'));
  return field(hasAllQueues() ? 'Queue' : `Queue (${ownQueues().join(', ')})`, { name: 'queue', defaultValue, required: true });
}

const fields = (queue, values) => [
  !queue && queueField(),
  h('div', { class: 'fields' },
    field('ID', { name: 'id', placeholder: 'Random if left empty', autocomplete: 'off' }), field('Kind', { name: 'kind' })),
  whenFields(values, '30m or 7d. Empty is now'),
  h('div', { class: 'fields' }, field('Group', { name: 'group' }), field('Priority', { ...priorityInput, placeholder: '0' })),
  field('Payload', { name: 'payload', rows: 3 }, 'textarea'),
];

const hasContentOf = (stored, task) => ['kind', 'group', 'priority', 'payload'].every((key) => (stored[key] || '') === (task[key] || ''));

/** wasStored reports whether the queue has a task, and not just the one that it was to replace. */
async function wasStored(task, replaced) {
  const stored = await getTask(task);
  return stored && hasContentOf(stored, task) && stored.scheduled_for !== replaced?.scheduled_for;
}

/** store writes a task only if its ID is free, or still belongs to the task that it replaces. So it is safe to repeat. */
function store({ queue, ...task }, replaced) {
  const path = `${queuePath(queue)}/tasks?${query({ if_revision: replaced?.revision })}`;
  return change('POST', path, { ...task, if_exists: replaced ? undefined : 'refuse_any' });
}

function openEnqueueDialog(queue) {
  const ownID = newID();
  /** unanswered is the last write of this form, if it may have been made: its task, and the one that it replaced. */
  let unanswered;

  async function storeOnce(task, replaced) {
    try {
      await store(task, replaced);
      return `${task.id} is enqueued.`;
    } catch (problem) {
      if (problem.uncertain) {
        unanswered = { task, replaced };
        throw new Problem(`${problem.message} Press Enqueue again: that cannot make a second task.`);
      }
      if (!['duplicate', 'changed', 'not_found'].includes(problem.code)) throw problem;
      if (await wasStored(task, replaced)) return `${task.id} was stored already, so nothing was added or changed.`;
      if (task.id === ownID) throw new Problem(`An earlier press stored the task ${ownID}, without your later changes.`);
      unanswered = undefined;
      throw new Problem(`Nothing was stored by this press: the task with the ID ${task.id} has changed meanwhile. Press Enqueue to check it again.`);
    }
  }

  async function enqueue(task, isOpen) {
    const storeAndShow = async (replaced) => {
      const text = await storeOnce(task, replaced);
      if (isOpen()) goTo('task', { q: task.queue, id: task.id });
      return text;
    };
    if (unanswered) {
      const { task: earlier, replaced } = unanswered;
      if (earlier.queue === task.queue && earlier.id === task.id) return storeAndShow(replaced);
      throw new Question(`An earlier press may have stored the task ${earlier.id} in ${earlier.queue}.`, 'Enqueue this one too', () => {
        unanswered = undefined;
        return enqueue(task, isOpen);
      });
    }
    const existing = task.id !== ownID && await getTask(task);
    if (!existing) return storeAndShow();
    if (unfinished.includes(existing.state)) {
      throw new Problem(`The task ${task.id} exists, and is ${existing.state}. Choose another ID, or cancel that task first.`);
    }
    throw new Question(`A ${existing.state} task has the ID ${task.id}. A new one would erase it, with its payload, its attempts and any result or checkpoint.`,
      `Replace the ${existing.state} task`, () => storeAndShow(existing));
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
export const enqueueButton = (queue) => changeButton('Enqueue', undefined, () => openEnqueueDialog(queue), { class: 'primary', right: 'enqueue' });
