// The buttons that change the rules and pauses of groups.
import { change, changeButton, postButton } from '../action.js';
import { queuePath } from '../api.js';
import { openDialog, Question } from '../dialog.js';
import { dim, field, h } from '../dom.js';
import { query } from '../links.js';
import { Problem } from '../problems.js';

const pathOf = (q, route, pattern) => `${queuePath(q)}/groups/${route}?${query({ pattern })}`;

const patternField = (pattern) =>
  field('Pattern', { name: 'pattern', defaultValue: pattern, required: true, placeholder: 'A group’s name, or a prefix such as tenant:*' });

function patternOf(values) {
  if (!values.pattern) throw new Problem('Give a pattern.');
  return values.pattern;
}

const paused = (pattern) => `${pattern} is paused. Attempts that have started go on.`;

export const pauseButton = (q, pattern) => postButton('Pause', pattern, pathOf(q, 'pause', pattern), paused(pattern));

/** resumeButton takes the label to show, since a group's row may resume a wider pattern. */
export const resumeButton = (q, pattern, label = 'Resume') =>
  postButton(label, label === 'Resume' ? pattern : undefined, pathOf(q, 'resume', pattern), `The pause of ${pattern} has ended.`);

export const pauseAnyButton = (q) => changeButton('Pause groups', undefined, () => openDialog({
  title: 'Pause groups',
  body: () => [dim('No task starts in a group that matches, until the pattern is resumed.'), patternField()],
  verb: 'Pause',
  submit: (values) => change('POST', pathOf(q, 'pause', patternOf(values))).then(() => paused(values.pattern)),
}));

const limitFields = (limits) => [
  h('div', { class: 'fields' },
    field('Attempts at once', { name: 'concurrency', type: 'number', min: 1, max: 1e6, placeholder: 'No limit', defaultValue: limits.concurrency || '' }),
    field('Starts a second', { name: 'rate', type: 'number', min: 0, step: 'any', placeholder: 'No limit', defaultValue: limits.rate || '' })),
  h('label', { class: 'row' }, h('input', { name: 'ordered', type: 'checkbox', defaultChecked: limits.ordered }), 'Ordered: one task at a time, in due order'),
  dim('Each group that matches gets these limits for itself. A rule with no limits frees its groups from a wider rule.'),
];

function saveRule(q, pattern, { concurrency = 0, rate = 0, ordered }) {
  if (ordered && concurrency > 1) throw new Problem('An ordered group runs one task at a time. Empty “Attempts at once”, or clear “Ordered”.');
  const limits = { concurrency: Number(concurrency), rate: Number(rate), ordered: Boolean(ordered) };
  return change('PUT', pathOf(q, 'rules', pattern), limits).then(() => `The rule for ${pattern} is saved.`);
}

/** editRuleButton edits the rule of a pattern. If it has none, the limits are those that apply to it now. */
export const editRuleButton = (q, label, pattern, limits) => changeButton(label, pattern, () => openDialog({
  title: `The rule for ${pattern}`,
  body: () => limitFields(limits),
  verb: 'Save the rule',
  submit: (values) => saveRule(q, pattern, values),
}));

/** addRuleButton takes a function that returns the queue's rules. */
export const addRuleButton = (q, rules) => changeButton('Add a rule', undefined, () => openDialog({
  title: 'Add a rule',
  body: () => [patternField(), limitFields({})],
  verb: 'Save the rule',
  submit(values) {
    const pattern = patternOf(values);
    const save = () => saveRule(q, pattern, values);
    if (rules().some((rule) => rule.pattern === pattern && !rule.pause_only)) throw new Question(`${pattern} has a rule already.`, 'Replace that rule', save);
    return save();
  },
}));

export const deleteRuleButton = (q, rule) => changeButton('Delete', rule.pattern, () => openDialog({
  title: `Delete the rule for ${rule.pattern}?`,
  body: () => dim('Its groups keep their tasks, and follow the next wider rule, if there is one.', rule.paused && ' This also ends the pause of the pattern.'),
  verb: 'Delete the rule',
  submit: () => change('DELETE', pathOf(q, 'rules', rule.pattern)).then(() => `The rule for ${rule.pattern} is deleted.`),
}));
