// Shows users' text so that every character can be seen, in the order in which it is stored.
import { h } from './third_party/preact.js';

// Controls, direction marks, unusual spaces and others with no shape. Tabs and line breaks show as they are.
const invisible = String.raw`(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]`;
// The blocks of the scripts that are written from right to left.
const rightToLeft = String.raw`(?!${invisible})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]`;

const invisibles = new RegExp(invisible, 'gu');
const specialRuns = new RegExp(`((?:${invisible})+|(?:${rightToLeft})+(?: (?:${rightToLeft})+)*)`, 'u');

function escapeOf(character) {
  if (character === '\r') return '\\r';
  const hex = character.codePointAt(0).toString(16);
  return hex.length > 4 ? `\\u{${hex}}` : `\\u${hex.padStart(4, '0')}`;
}

/** escaped writes each invisible character as an escape. It is for places that take only a string. */
export const escaped = (text) => text.replace(invisibles, escapeOf);

/**
 * readable marks each escape, so that it differs from the same letters in the text. It also isolates
 * right-to-left words, so that they do not move the numbers and signs around them.
 */
export function readable(text) {
  const pieces = text.split(specialRuns);
  if (pieces.length === 1) return text;
  return pieces.map((piece, i) => {
    if (i % 2 === 0) return piece;
    const escapes = escaped(piece);
    return escapes === piece ? h('bdi', {}, piece) : h('span', { class: 'escape', title: 'An invisible character' }, escapes);
  });
}

/** name shows an ID, a group or the like, and marks any spaces at its ends. */
export const name = (text) => text && h('span', { class: 'name' }, text.split(/(^ +| +$)/).map((piece, i) =>
  (i % 2 ? h('span', { class: 'escape', title: 'A space' }, '␣'.repeat(piece.length)) : readable(piece))));

/** count writes a number, and then a noun if one is given. */
export const count = (n, noun) => [n.toLocaleString('en'), noun && (n === 1 ? noun : `${noun}s`)].filter(Boolean).join(' ');

export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** matchesPattern takes a name, or a prefix that ends in "*". */
export const matchesPattern = (pattern, text) => (pattern.endsWith('*') ? text.startsWith(pattern.slice(0, -1)) : pattern === text);

/** startOf returns at most that many code units from the start of a text, and cuts no character in half. */
export const startOf = (text, length) => text.slice(0, length).replace(/[\ud800-\udbff]$/, '');
