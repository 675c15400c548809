// The fields that say when a task is due: a delay, or a time from the browser's picker.
import { Question } from '../dialog.js';
import { dim, field, h } from '../dom.js';
import { dated, distance, now, zone } from '../time.js';

const clearing = (other) => (event) => { event.target.form.elements[other].value = ''; };

/** timingOf returns the API's fields for a form's values. A full time may be pasted in place of a delay. */
export function timingOf({ delay, time }) {
  const due = new Date(time ?? (/^\d{4}-/.test(delay) ? delay : NaN)).toJSON();
  return due ? { due } : { delay };
}

const pastWarning = (due) => Date.parse(due) < now() && `${dated(due)} is in the past, so the task would be due at once.`;

function preview({ due }) {
  if (!due) return dim();
  return pastWarning(due) ? h('p', { class: 'warning' }, pastWarning(due)) : dim(`That is ${dated(due)}, ${distance(due)}.`);
}

export const whenFields = (values, placeholder) => h('div', {},
  h('div', { class: 'fields' },
    field('Delay', { name: 'delay', placeholder, autocomplete: 'off', onInput: clearing('time') }),
    field(`or Time (${zone})`, { name: 'time', type: 'datetime-local', max: '9999-12-31T23:59', onInput: clearing('delay') })),
  h('div', { role: 'status' }, preview(timingOf(values))));

/** unlessPast calls proceed, but asks first if the time is in the past. */
export function unlessPast(values, proceed) {
  if (pastWarning(timingOf(values).due)) throw new Question('That time is in the past. Is that what you meant?', 'Make it due now', proceed);
  return proceed();
}
