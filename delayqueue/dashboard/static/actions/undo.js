// Takes back a bulk cancel or shift. Each such call leaves an offer to undo it at the top of every page,
// which stays until the user dismisses it or closes the tab.
import { isOwnQueue, may } from '../access.js';
import { queuePath } from '../api.js';
import { openDialog } from '../dialog.js';
import { button, callout, dim, facts, field, h, row, spread } from '../dom.js';
import { taskLink } from '../links.js';
import { mayBePartlyDone, Problem } from '../problems.js';
import { redraw } from '../screen.js';
import { count } from '../text.js';
import { clock, now } from '../time.js';
import { change, changeButton } from './buttons.js';

const storageKey = 'delayq-undo';
/** undoTimeout is long, because nothing tells how many tasks a token has. */
const undoTimeout = 10 * 60000;
const examplesShown = 3;

/**
 * offers has the latest call first. Each has its token, queue, title and time, and then:
 *
 * - outcome says how the call went. Without it, no answer came and the call may still be changing tasks.
 * - undone is the result of the last undo.
 */
let offers = JSON.parse(sessionStorage.getItem(storageKey)) ?? [];
/** underWay has the tokens of the calls whose answers this page is waiting for. */
const underWay = new Set();

function setOffers(next) {
  offers = next;
  sessionStorage.setItem(storageKey, JSON.stringify(offers));
  redraw();
}

const offerOf = (token) => offers.find((offer) => offer.token === token);

const dismiss = (token) => setOffers(offers.filter((offer) => offer.token !== token));

/** save adds an offer, or changes some fields of the one that has its token. */
function save(fields) {
  const old = offerOf(fields.token);
  setOffers(old ? offers.map((offer) => (offer === old ? { ...old, ...fields } : offer)) : [{ at: now(), ...fields }, ...offers]);
}

/** offeringUndo stores the offer before it calls send, so that no failure or reload can lose the token. send resolves to the outcome. */
export async function offeringUndo(call, send) {
  const isFirstTry = !offerOf(call.token);
  underWay.add(call.token);
  try {
    save(call);
    save({ ...call, outcome: await send() });
  } catch (problem) {
    if (isFirstTry && ['invalid', 'forbidden', 'unauthorized'].includes(problem.code)) dismiss(call.token); // no task was changed
    throw problem;
  } finally {
    underWay.delete(call.token);
    redraw();
  }
}

function reworded(problem) {
  if (problem.code === 'not_found') {
    return new Problem('No task has this token. The call is undone already, changed no task, was on another store, or is so old that its tasks are gone.');
  }
  return mayBePartlyDone(problem) ? new Problem(`${problem.message} Some tasks may have been restored. Press the button again for the rest.`) : problem;
}

async function undo(call) {
  const answer = await change('POST', `${queuePath(call.queue)}/undo`, { undo: call.token }, { timeout: undoTimeout })
    .catch((problem) => { throw reworded(problem); });
  const idsWith = (outcome) => answer.left.filter((task) => task.outcome === outcome).slice(0, examplesShown).map((task) => task.id);
  const left = Object.entries(answer.not_restored).map(([outcome, tasks]) => ({ outcome, tasks, ids: idsWith(outcome) }));
  save({ ...call, undone: { restored: answer.restored, left } });
  scrollTo(0, 0); // where the result is
}

const aboutUndo = () => dim('Each task waits again as it did before, unless something else has changed it since. A task whose time has passed runs at once.');

const openUndoDialog = (offer) => openDialog({
  title: 'Undo this call?',
  body: () => [facts([['Call', offer.title], ['Queue', offer.queue], ['Undo token', h('code', {}, offer.token)]]), aboutUndo()],
  verb: 'Restore the tasks',
  submit: () => undo(offer),
});

/** pasteTokenButton also takes the whole line in which the command printed its token. */
export const pasteTokenButton = (queue) => changeButton('Undo by token', undefined, () => openDialog({
  title: `Undo a bulk cancel or shift in ${queue}`,
  body: () => [field('Undo token', { name: 'undo', required: true, autocomplete: 'off', placeholder: `k5wq2mzd7hx4ab3c.${queue}` }), aboutUndo()],
  verb: 'Restore the tasks',
  submit(values) {
    const token = values.undo?.split(/\s/).at(-1) ?? '';
    return undo(offerOf(token)?.queue === queue ? offerOf(token) : { token, queue, title: 'Call with a pasted token', outcome: '' });
  },
}));

const reasons = {
  cancelled_again: 'cancelled once more. If a later bulk cancel did that, undo it first',
  cancelled_before: 'cancelled by an earlier bulk call. Undo that one next',
  changed: 'replaced, moved, retried or tried since. If a later bulk call did that, undo it first',
  started: 'running, done or dead by now',
  gone: 'purged, or deleted early to make room',
  damaged: 'stored in a record that cannot be decoded',
};

const leftLine = (queue, { outcome, tasks, ids }) => h('li', {}, `${count(tasks, 'task')}: ${reasons[outcome] ?? outcome}.`,
  ids.length > 0 && [' See ', ids.map((id, i) => [i > 0 && ', ', taskLink({ queue, id })]), tasks > ids.length && ' and others', '.']);

function undoneView({ queue, undone: { restored, left } }) {
  const notRestored = left.reduce((sum, { tasks }) => sum + tasks, 0);
  return [
    h('p', {}, `Undo restored ${count(restored, 'task')}.`, notRestored > 0 && ` It did not restore ${count(notRestored)}:`),
    notRestored > 0 && h('ul', {}, left.map((group) => leftLine(queue, group))),
  ];
}

function offerView(offer) {
  const { token, queue, title, at, outcome, undone } = offer;
  const waits = underWay.has(token);
  const isAnswered = outcome !== undefined;
  const isAllBack = isAnswered && undone?.left.length === 0;
  const unanswered = waits ? 'It is under way.' : 'It failed or got no answer, and may have changed some or all of its tasks.';
  return h('section', { key: token, class: 'undo', 'aria-label': `Undo ${token}` }, callout(isAllBack ? 'none' : 'warning',
    spread(
      h('div', {},
        h('p', {}, h('b', {}, `${title} in ${queue}, at ${clock(at)}. `), !undone && (outcome ?? unanswered)),
        h('small', {}, 'Undo token: ', h('code', {}, token))),
      !waits && row(
        !isAllBack && changeButton(undone ? 'Undo again' : 'Undo', undefined, () => openUndoDialog(offer)),
        button('Dismiss', () => dismiss(token), { class: 'quiet' }))),
    undone && undoneView(offer)));
}

/** undoOffers leaves out those that the token could not use. They come back with a token that can. */
export const undoOffers = () => h('div', { id: 'undo', class: 'stack', role: 'status' },
  offers.filter(({ queue }) => may('admin') && isOwnQueue(queue)).map(offerView));
