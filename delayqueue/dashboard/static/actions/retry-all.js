// Retries the dead tasks that match a filter: those that were counted for the user, and no others.
import { defaultTimeout, queuePath, request } from '../api.js';
import { openDialog, valuesOf } from '../dialog.js';
import { dim, facts } from '../dom.js';
import { goTo } from '../links.js';
import { filterLabels } from '../parts/filter.js';
import { Problem } from '../problems.js';
import { count, name } from '../text.js';
import { actionButton, change } from './buttons.js';

/** timeoutFor is long enough to read every dead task of the queue, and to write it. */
const timeoutFor = (dead) => defaultTimeout + 2 * dead;

async function retry(path, body, timeout) {
  try {
    return await change('POST', path, body, { timeout });
  } catch (problem) {
    if (!problem.uncertain && problem.code !== 'unavailable') throw problem;
    throw new Problem(`${problem.message} Some tasks may have been retried. Press the button again for the rest: none is retried twice.`);
  }
}

/** countAndAsk takes the filter as it is typed, and also applies it to the list. */
async function countAndAsk(q, path, form, timeout) {
  if (!form.reportValidity()) return undefined;
  const { state, ...filter } = valuesOf(form);
  goTo('tasks', { q, state: 'dead', ...filter });
  const page = location.hash;
  const body = { action: 'retry', state: 'dead', ...filter, priority: filter.priority && Number(filter.priority) };
  const { changed: counted, revision } = await request('POST', path, { body: { ...body, dry_run: true }, timeout, writes: false });
  if (location.hash !== page) return undefined;
  if (counted === 0) return 'No dead task matches the filter, so there is nothing to retry.';

  const conditions = Object.entries(filter).map(([field, value]) => [filterLabels[field], name(value)]);
  openDialog({
    title: `Retry ${count(counted, 'dead task')}?`,
    body: () => [
      facts([['Queue', q], ...(conditions.length ? conditions : [['Filter', 'None: every dead task of the queue']])]),
      dim('The count covers every page. Each of them becomes due now. A task that dies or changes from now on is left alone.'),
    ],
    verb: `Retry ${count(counted, 'task')}`,
    async submit() {
      const { changed } = await retry(path, { ...body, if_revision: revision }, timeout);
      const rest = changed < counted ? ` The other ${count(counted - changed)} had changed or been retried since the count.` : '';
      return `Retried ${count(changed, 'task')}.${rest}`;
    },
  });
  return undefined;
}

/** retryAllButton takes the queue's stats. */
export function retryAllButton({ queue: q, dead }) {
  const path = `${queuePath(q)}/bulk`;
  return actionButton('Retry all', undefined, path, () => countAndAsk(q, path, document.getElementById('filter'), timeoutFor(dead)));
}
