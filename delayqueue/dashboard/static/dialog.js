// Asks for values or for a confirmation. One dialog is open at a time, and leaving the page closes it.
import { button, callout, h, row } from './dom.js';
import { notify } from './notice.js';
import { holdStill } from './pointer.js';
import { escaped } from './text.js';
import { render } from './third_party/preact.js';

/** A Question is thrown to go on only if the user presses a button of its own, labelled verb, which calls proceed. */
export class Question extends Error {
  constructor(message, verb, proceed) {
    super(message);
    Object.assign(this, { verb, proceed });
  }
}

/**
 * valuesOf returns the fields of a form that are not empty, without the spaces at their ends.
 * A textarea keeps those, and so does a value that the page filled in.
 */
export function valuesOf(form) {
  const exact = (control) => control.type === 'textarea' || control.value === control.defaultValue;
  const values = [...new FormData(form)].map(([name, value]) => [name, exact(form.elements.namedItem(name)) ? value : value.trim()]);
  return Object.fromEntries(values.filter(([, value]) => value));
}

export const isDialogOpen = () => Boolean(document.querySelector('dialog[open]'));

export function closeDialog() {
  document.querySelector('dialog[open]')?.close();
}

/**
 * openDialog shows a form until submit has taken its values.
 *
 * - body describes the text and the fields. It is called again, with the values, whenever they change.
 * - submit resolves to the text of a notice, if there is to be one, or throws a Problem or a Question.
 *   Its second argument says whether the dialog is still open.
 */
export function openDialog({ title, body, verb, submit }) {
  const dialog = document.createElement('dialog');
  const state = { values: {}, busy: false, question: undefined, problem: undefined };
  const update = (changes) => {
    Object.assign(state, changes);
    render(view(), dialog);
  };

  async function run(step) {
    if (state.busy) return;
    const { values } = state;
    update({ busy: step, problem: undefined });
    holdStill();
    try {
      const text = await step(values, () => dialog.open);
      dialog.close();
      if (text) notify(text);
    } catch (failure) {
      showFailure(failure, values !== state.values);
    }
  }

  function showFailure(failure, edited) {
    if (!dialog.open) notify(`${title}: ${failure.message}`, { failure: true });
    else if (!(failure instanceof Question)) update({ busy: false, problem: failure });
    else if (edited) update({ busy: false, problem: new Error(`The form has changed since you pressed ${verb}. Press it again.`) });
    else update({ busy: false, question: failure });
    dialog.querySelector('[role=alert]').scrollIntoView({ block: 'nearest' });
  }

  function onSubmit(event) {
    event.preventDefault();
    if (!state.busy) update({ values: valuesOf(event.target), question: undefined });
    run(submit);
  }

  const onInput = (event) => update({ values: valuesOf(event.currentTarget), question: undefined });
  const busyWith = (step) => ({ 'aria-busy': state.busy === step || undefined });
  const ask = ({ message, verb: answer, proceed }) =>
    callout('warning', h('p', {}, message), button(answer, () => run(proceed), busyWith(proceed)));
  const view = () => h('form', { class: 'stack', onSubmit, onInput },
    h('h2', {}, title), body(state.values),
    h('div', { class: 'stack', role: 'alert' }, state.question && ask(state.question), state.problem && callout('bad', state.problem.message)),
    row(button('Close', () => dialog.close()), h('button', { class: 'primary', ...busyWith(submit) }, verb)));

  closeDialog();
  dialog.ariaLabel = escaped(title);
  dialog.addEventListener('close', () => dialog.remove());
  update({});
  document.body.append(dialog);
  dialog.showModal();
}
