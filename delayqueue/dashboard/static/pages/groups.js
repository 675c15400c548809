import {
  addRuleButton, deleteRuleButton, editRuleButton, getRules, limitsOf, pauseAnyButton, pauseButton, resumeButton, resumeWiderButton,
} from '../actions/group.js';
import { get, queuePath } from '../api.js';
import { badge, card, dim, dimSpan, field, h, row, table } from '../dom.js';
import { pageLink, query } from '../links.js';
import { showing } from '../parts/filter.js';
import { queueFrame } from '../parts/frame.js';
import { pager } from '../parts/pager.js';
import { reasonLabel, waitsFor } from '../parts/reasons.js';
import { loaded, poll } from '../poll.js';
import { count, matchesPattern, name } from '../text.js';
import { inCell } from '../time.js';

const groupsShown = 50;
const rulesPerPage = 25;

/** pausesOf returns the patterns that pause a group. */
const pausesOf = (group, rules) => rules.filter((rule) => rule.paused && matchesPattern(rule.pattern, group)).map((rule) => rule.pattern);

function heldBy(q, group, rules) {
  const pauses = pausesOf(group.group, rules);
  const tone = group.reason === 'in_line' ? 'none' : 'warning';
  return h('div', {},
    group.reason ? badge(reasonLabel(group.reason), group.reason === 'no_consumer' ? 'bad' : tone) : dimSpan('No task is due'),
    pauses.map((pattern) => h('small', {}, name(pattern), ' is paused')),
    group.waits_for && h('small', {}, waitsFor(q, group)));
}

function groupButtons(q, { group, rule }, rules) {
  if (group.includes('*')) return dim('No pattern can name it alone.');
  const pauses = pausesOf(group, rules);
  return row(
    pauses.includes(group) ? resumeButton(q, group) : pauses.length === 0 && pauseButton(q, group),
    editRuleButton(q, 'Set limits', group, rules.find(({ pattern }) => pattern === rule)),
    pauses.filter((pattern) => pattern !== group).map((pattern) => resumeWiderButton(q, pattern)));
}

function ruleOf({ rule: pattern }, rules) {
  const rule = rules.find((candidate) => candidate.pattern === pattern);
  return rule ? h('div', {}, limitsOf(rule), h('small', {}, 'by ', name(pattern))) : dimSpan('none');
}

/** taskCount links to a group's tasks in a state, if a filter can name the group. */
const taskCount = (q, state) => (group) => {
  if (!group[state] || group.group.includes('*')) return count(group[state]);
  const since = state === 'ready' && group.oldest_ready; // or the search could take many pages to reach the group
  return pageLink('tasks', { q, state, group: group.group, since }, count(group[state]));
};

const groupTable = (q, groups, rules) => table(groups, (group) => group.group, {
  Group: ({ group }) => (group.includes('*') ? name(group) : pageLink('tasks', { q, group }, name(group))),
  Ready: taskCount(q, 'ready'),
  Running: taskCount(q, 'running'),
  'Oldest was due': (group) => inCell(group.oldest_ready),
  'Held by': (group) => heldBy(q, group, rules),
  Limits: (group) => ruleOf(group, rules),
  Actions: (group) => groupButtons(q, group, rules),
});

function groupList(q, pattern, { groups, partial, rules }) {
  const among = pattern ? 'matching group' : 'group';
  const more = 'Other groups may be behind too. Filter by a name or a longer prefix to find them.';
  if (!groups.length) return dim(partial ? `None was found so far. ${more}` : `No ${among} has a task that is due or running.`);
  return [
    groupTable(q, groups, rules),
    dim(`${count(groups.length, among)} with tasks due or running, the furthest behind first. `, partial && more),
  ];
}

const ruleTable = (q, rules) => table(rules, (rule) => rule.pattern, {
  Pattern: ({ pattern }) => pageLink('groups', { q, pattern }, name(pattern)),
  Limits: (rule) => (rule.pause_only ? dimSpan('no rule of its own') : limitsOf(rule)),
  Status: (rule) => rule.paused && badge('paused'),
  Actions: (rule) => row(
    rule.paused ? resumeButton(q, rule.pattern) : pauseButton(q, rule.pattern),
    !rule.pause_only && [editRuleButton(q, 'Edit', rule.pattern, rule), deleteRuleButton(q, rule)]),
});

/** ruleList pages through the rules, which the server sends all at once. */
function ruleList(params, rules) {
  if (!rules.length) return dim('The queue has no rules and no paused groups. Groups with due tasks take turns.');
  const start = Number(params.after) || 0;
  const end = start + rulesPerPage;
  return [
    start < rules.length ? ruleTable(params.q, rules.slice(start, end)) : dim('There are no more rules.'),
    pager('groups', params, end < rules.length && String(end), count(rules.length, 'pattern')),
  ];
}

const patternForm = (q, pattern) => h('form', { class: 'filter', onSubmit: showing('groups', { q }) },
  field('Group', { name: 'pattern', defaultValue: pattern, placeholder: 'name or prefix*' }), row(h('button', {}, 'Filter')));

export function groupsPage(params, signal) {
  const { q, pattern } = params;
  const { frame } = queueFrame(q, 'groups', signal);
  const rules = poll(signal, () => getRules(q, signal));
  const stats = poll(signal, () => get(`${queuePath(q)}/groups/stats?${query({ pattern, limit: groupsShown })}`, signal));
  return () => [
    frame(),
    card('Which groups are behind', null, patternForm(q, pattern),
      loaded(rules, (all) => loaded(stats, (read) => groupList(q, pattern, { ...read, rules: all })))),
    card('Rules and pauses', row(pauseAnyButton(q), addRuleButton(q)), loaded(rules, (all) => ruleList(params, all))),
  ];
}
