// The buttons that change the rules and pauses of groups.
import { get, queuePath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { dim, field, h } from '../dom.js';
import { query } from '../links.js';
import { Problem } from '../problems.js';
import { count } from '../text.js';
import { change, changeButton, postButton } from './buttons.js';

export const getRules = async (q, signal) => (await get(`${queuePath(q)}/groups/rules`, signal)).rules;

export function limitsOf({ concurrency, rate, ordered }) {
  const limits = [ordered && 'ordered', concurrency && `${count(concurrency)} at once`, rate && `${rate} a second`];
  return limits.filter(Boolean).join(', ') || 'no limits';
}

const pathOf = (q, route, pattern) => `${queuePath(q)}/groups/${route}?${query({ pattern })}`;

const patternField = () => field('Pattern', { name: 'pattern', required: true, placeholder: 'A group’s name, or a prefix such as tenant:*' });

function patternOf(values) {
  if (!values.pattern) throw new Problem('Give a pattern.');
  return values.pattern;
}

const paused = (pattern) => `${pattern} is paused. Attempts that have started go on.`;

export const pauseButton = (q, pattern) => postButton('Pause', pattern, pathOf(q, 'pause', pattern), paused(pattern));

const resumed = (pattern) => `The pause of ${pattern} has ended.`;

export const resumeButton = (q, pattern) => postButton('Resume', pattern, pathOf(q, 'resume', pattern), resumed(pattern));

/** resumeWiderButton names its pattern, since that is not the name of the group in whose row it stands. */
export const resumeWiderButton = (q, pattern) => postButton(`Resume ${pattern}`, undefined, pathOf(q, 'resume', pattern), resumed(pattern));

export const pauseAnyButton = (q) => changeButton('Pause groups', undefined, () => openDialog({
  title: 'Pause groups',
  body: () => [dim('No task starts in a group that matches, until the pattern is resumed.'), patternField()],
  verb: 'Pause',
  submit: (values) => change('POST', pathOf(q, 'pause', patternOf(values))).then(() => paused(values.pattern)),
}));

const limitFields = (limits) => [
  h('div', { class: 'fields' },
    field('Concurrency: attempts at once', { name: 'concurrency', type: 'number', min: 1, max: 1e6, placeholder: 'No limit', defaultValue: limits.concurrency || '' }),
    field('Rate: starts a second', { name: 'rate', type: 'number', min: 0, step: 'any', placeholder: 'No limit', defaultValue: limits.rate || '' })),
  h('label', { class: 'row' }, h('input', { name: 'ordered', type: 'checkbox', defaultChecked: limits.ordered }), 'Ordered: one task at a time, in due order'),
  dim('Each group that matches gets these limits for itself. A rule with no limits frees its groups from a wider rule.'),
];

const describeRule = (rule) => (!rule || rule.pause_only ? 'no rule' : `a rule with these limits: ${limitsOf(rule)}`);

const describeWithPause = (rule) => describeRule(rule) + (rule?.paused ? ', and a pause' : '');

/** unlessChanged calls proceed, but asks first if a pattern no longer has the description that the user saw. */
async function unlessChanged(q, pattern, seen, describe, verb, proceed) {
  const current = (await getRules(q)).find((rule) => rule.pattern === pattern);
  if (describe(current) === describe(seen)) return proceed();
  throw new Question(`${pattern} now has ${describe(current)}.`, verb, () => unlessChanged(q, pattern, current, describe, verb, proceed));
}

function saveRule(q, pattern, seen, { concurrency = 0, rate = 0, ordered }) {
  if (ordered && concurrency > 1) throw new Problem('An ordered group runs one task at a time. Empty “Concurrency”, or clear “Ordered”.');
  const limits = { concurrency: Number(concurrency), rate: Number(rate), ordered: Boolean(ordered) };
  return unlessChanged(q, pattern, seen, describeRule, 'Replace that rule',
    () => change('PUT', pathOf(q, 'rules', pattern), limits).then(() => `The rule for ${pattern} is saved.`));
}

/** editRuleButton sets the rule of a pattern, and starts from the one that applies to it now, if any. */
export const editRuleButton = (q, label, pattern, applies) => changeButton(label, pattern, () => openDialog({
  title: `The rule for ${pattern}`,
  body: () => limitFields(applies ?? {}),
  verb: 'Save the rule',
  submit: (values) => saveRule(q, pattern, applies?.pattern === pattern ? applies : undefined, values),
}));

export const addRuleButton = (q) => changeButton('Add a rule', undefined, () => openDialog({
  title: 'Add a rule',
  body: () => [patternField(), limitFields({})],
  verb: 'Save the rule',
  submit: (values) => saveRule(q, patternOf(values), undefined, values),
}));

export const deleteRuleButton = (q, rule) => changeButton('Delete', rule.pattern, () => openDialog({
  title: `Delete the rule for ${rule.pattern}?`,
  body: () => dim('Its groups keep their tasks, and follow the next wider rule, if there is one.', rule.paused && ' This also ends the pause of the pattern.'),
  verb: 'Delete the rule',
  submit: () => unlessChanged(q, rule.pattern, rule, describeWithPause, 'Delete all of that',
    () => change('DELETE', pathOf(q, 'rules', rule.pattern)).then(() => `The rule for ${rule.pattern} is deleted.`)),
}));
