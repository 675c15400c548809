// Retries, cancels or shifts the tasks that match a filter: those that were counted for the user, and no others.
import { defaultTimeout, queuePath, request } from '../api.js';
import { isDialogOpen, openDialog, valuesOf } from '../dialog.js';
import { callout, dim, facts, field, h } from '../dom.js';
import { goTo, query } from '../links.js';
import { filterLabels } from '../parts/filter.js';
import { mayBePartlyDone, Problem } from '../problems.js';
import { states, waiting } from '../states.js';
import { capitalized, count, name } from '../text.js';
import { actionButton, change } from './buttons.js';
import { offeringUndo } from './undo.js';

const durationField = (label, attributes) => field(label, { autocomplete: 'off', ...attributes });

/**
 * An action has the API's name for it, the words for its dialog and its notice, and its dialog's fields,
 * which have the API's names too. The dry run is sent with dryRunValues in place of those.
 */
const retry = {
  name: 'retry',
  noun: 'dead task',
  past: 'retried',
  fields: ({ over }) => [
    durationField('Spread over', { name: 'over', placeholder: '10m or 2h. Empty is all at once' }),
    dim(over ? 'They become due one after another, evenly over that time.' : 'Each of them becomes due now.'),
  ],
  detail: ({ over }) => (over ? `, spread over ${over}` : ''),
};

const cancel = {
  name: 'cancel',
  noun: 'waiting task',
  past: 'cancelled',
  fields: () => dim('Undo brings them back for as long as cancelled tasks are kept, which is 24 hours by default.'),
  detail: () => '',
};

const shift = {
  name: 'shift',
  noun: 'waiting task',
  past: 'shifted',
  dryRunValues: { by: '-1ms' }, // the user has not chosen yet, and no task refuses this
  fields: () => [
    durationField('Shift by', { name: 'by', required: true, placeholder: '2h is later, -30m is earlier' }),
    dim('A task that would then be due after its last time to start is left alone. Undo works for 7 days.'),
  ],
  detail: ({ by }) => ` by ${by}`,
};

/** timeoutFor is long enough to read every task that an action may have to look at, and to write it. */
const timeoutFor = (action, stats) => defaultTimeout + 2 * (action === retry ? stats.dead : states.reduce((sum, state) => sum + stats[state], 0));

function reworded(problem, action, undo) {
  if (problem.code === 'changed') return new Problem('The count is too old. Close this dialog, and count again.', { code: problem.code });
  if (!mayBePartlyDone(problem)) return problem;
  const advice = `Some tasks may have been ${action.past}. Press the button again for the rest: none is ${action.past} twice.`;
  return new Problem(`${problem.message} ${advice}${undo ? ' Or close this dialog and press Undo.' : ''}`, { code: problem.code });
}

function selectionFacts(action, q, filter, undo) {
  const conditions = Object.entries(filter).filter(([key, value]) => value && key !== 'state').map(([key, value]) => [filterLabels[key], name(value)]);
  const state = waiting.includes(filter.state) && filter.state;
  return facts([
    ['Queue', q], [filterLabels.state, state], ...conditions,
    ['Filter', !state && !conditions.length && `None: every ${action.noun} of the queue`],
    ['Undo token', undo && h('code', {}, undo)],
  ]);
}

/** countAndAsk makes a dry run, and opens the dialog that confirms its count. warningFor may add a text about that count. */
async function countAndAsk(action, stats, filter, warningFor) {
  const { queue: q } = stats;
  const [path, timeout, page] = [`${queuePath(q)}/bulk`, timeoutFor(action, stats), location.hash];
  const body = { action: action.name, all: true, ...filter, priority: filter.priority && Number(filter.priority) };
  const dryRun = { ...body, ...action.dryRunValues, dry_run: true };
  const { changed: counted, skipped, revision, undo } = await request('POST', path, { body: dryRun, timeout, writes: false });
  if (location.hash !== page || isDialogOpen()) return undefined;
  if (counted === 0) return `No ${action.noun} matches the filter, so there is nothing to ${action.name}.`;

  async function send(values) {
    const { changed } = await change('POST', path, { ...body, ...values, if_revision: revision, undo }, { timeout });
    const rest = changed < counted ? ` The other ${count(counted - changed)} had changed or been ${action.past} since the count, or could not be ${action.past}.` : '';
    return `${capitalized(action.past)} ${count(changed, 'task')}${action.detail(values)}.${rest}`;
  }

  const verb = capitalized(action.name);
  const warning = warningFor?.(counted);
  openDialog({
    title: `${verb} ${count(counted, action.noun)}?`,
    body: (values) => [
      selectionFacts(action, q, filter, undo),
      warning && callout('warning', warning),
      dim('The count covers every page. A task that changes from now on is left alone.',
        skipped > 0 && ` ${count(skipped)} more ${skipped === 1 ? 'is' : 'are'} running or changing, and will be left alone too.`),
      action.fields(values),
    ],
    verb: `${verb} ${count(counted, 'task')}`,
    submit(values) {
      const call = { token: undo, queue: q, title: `${verb} of ${count(counted, 'task')}` };
      const sent = undo ? offeringUndo(call, () => send(values)) : send(values);
      return sent.catch((problem) => { throw reworded(problem, action, undo); });
    },
  });
  return undefined;
}

/** typedFilterButton takes the filter as it is typed, and also applies it to the list. */
const typedFilterButton = (action, stats) => actionButton(`${capitalized(action.name)} all`, undefined, `${action.name} all in ${stats.queue}`, () => {
  const form = document.getElementById('filter');
  if (!form.reportValidity()) return undefined;
  const filter = valuesOf(form);
  if (action === retry) filter.state = 'dead';
  else if (filter.state && !waiting.includes(filter.state)) throw new Problem('Only waiting tasks can take this. Choose the state “scheduled”, “ready” or “any”.');
  goTo('tasks', { q: stats.queue, ...filter });
  return countAndAsk(action, stats, filter);
});

/** bulkButtons takes the queue's stats, and the state that the list shows, if it shows only one. */
export function bulkButtons(stats, state) {
  if (state === 'dead') return typedFilterButton(retry, stats);
  return (!state || waiting.includes(state)) && [typedFilterButton(shift, stats), typedFilterButton(cancel, stats)];
}

/** retryErrorButton retries the dead tasks of a row of the Errors page, and any others that the row's filter matches. */
export function retryErrorButton(stats, { kind, pattern, dead }) {
  const filter = { state: 'dead', kind: kind || undefined, error: pattern };
  const warningFor = (counted) => counted > dead && [
    `The row counted only ${count(dead)}. More have died since, or the filter takes tasks of other rows: it matches each error that contains this text`,
    kind ? '.' : ', in tasks of any kind.',
  ];
  return actionButton('Retry', [kind, pattern].filter(Boolean).join(': '), query({ q: stats.queue, ...filter }).toString(),
    () => countAndAsk(retry, stats, filter, warningFor));
}
