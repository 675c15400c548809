// The form that filters a list of tasks.
import { valuesOf } from '../dialog.js';
import { field, h, row } from '../dom.js';
import { goTo } from '../links.js';
import { states } from '../states.js';

export const filterLabels = { state: 'State', kind: 'Kind', id_prefix: 'ID starts with', group: 'Group', priority: 'Priority', error: 'Error contains' };

export const priorityInput = { name: 'priority', type: 'number', min: -100, max: 100 };

/** filterOf picks the filter from a page's parameters. */
export const filterOf = (params) => Object.fromEntries(Object.keys(filterLabels).map((name) => [name, params[name]]));

/** showing returns a form's handler, which shows a page with the form's values as its parameters. */
export const showing = (page, params) => (event) => {
  event.preventDefault();
  goTo(page, { ...params, ...valuesOf(event.target) });
};

export function filterForm(q, filter, ...moreButtons) {
  const input = (name, attributes) => field(filterLabels[name], { name, defaultValue: filter[name], ...attributes });
  return h('form', { id: 'filter', class: 'filter', onSubmit: showing('tasks', { q }) },
    h('label', {}, filterLabels.state, h('select', { name: 'state' },
      h('option', { value: '' }, 'any'), states.map((state) => h('option', { defaultSelected: state === filter.state }, state)))),
    input('kind'), input('id_prefix'), input('group', { placeholder: 'name or prefix*' }), input('priority', priorityInput), input('error'),
    row(h('button', {}, 'Filter'), moreButtons));
}
