import { h } from './dom.js';

export const count = (n) => n.toLocaleString('en');

/** millis reads a time with the fraction of a millisecond that Date drops. */
export const millis = (text) => Date.parse(text.replace(/\.\d+/, '')) + 1000 * Number(text.match(/\.\d+/)?.[0] ?? 0);

const units = [[864e5, 'd'], [36e5, 'h'], [6e4, 'min'], [1e3, 's']];

export function duration(ms) {
  const [size, unit] = units.find(([least]) => ms >= least) ?? [1, 'ms'];
  const n = ms / size;
  return `${Number(n.toFixed(n < 10 ? 1 : 0))} ${unit}`;
}

/** relative shows how far off a time is, and the time itself on hover. */
export function relative(text) {
  if (!text) return '';
  const ahead = Math.round((Date.parse(text) - Date.now()) / 1000) * 1000;
  const words = ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead)} ago`;
  return h('time', { datetime: text, title: text }, ahead === 0 ? 'now' : words);
}

/** exact shows a time in the reader's zone. */
export const exact = (text) => text &&
  h('time', { datetime: text, title: text }, new Date(text).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' }));

export const clock = (time) => new Date(time).toLocaleTimeString(undefined, { hourCycle: 'h23' });

export const lateness = (attempt) => Math.max(0, millis(attempt.started) - millis(attempt.due));
