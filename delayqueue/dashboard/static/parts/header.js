// The bar at the top of every page, which also says how old the page's data is.
import { badge, button, h } from '../dom.js';
import { pageLink } from '../links.js';
import { session, signOut } from '../session.js';
import { clock, duration, serverTime } from '../time.js';

const root = document.documentElement;
root.dataset.theme = localStorage.getItem('delayq-theme') ?? '';

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  root.dataset.theme = dark ? 'light' : 'dark';
  localStorage.setItem('delayq-theme', root.dataset.theme);
}

/** ageOf is in whole seconds. */
const ageOf = (readAt) => Math.floor((Date.now() - readAt) / 1000) * 1000;

/** An age under currentFor is not worth a number that changes every second. */
const currentFor = 5000;

function updated({ readAt, stale }) {
  if (!stale && ageOf(readAt) < currentFor) return h('span', { id: 'age', 'data-tone': 'good' }, 'Up to date');
  return h('span', { id: 'age', 'data-tone': stale ? 'bad' : 'warning' }, `Updated ${duration(ageOf(readAt))} ago`);
}

const tokenBadge = ({ name, queues, rights, read_only: readOnly }) => h('span', { id: 'token', title: `Queues: ${queues.join(', ')}. Rights: ${rights.join(', ')}.` },
  readOnly ? badge([name && `${name}: `, 'Read-only token'], 'warning') : name && badge(name, 'none'));

/** header and staleWarning take the page's freshness. */
export const header = (q, data) => h('header', { class: 'bar' },
  h('a', { class: 'brand', href: '#/' }, h('img', { src: 'icon.svg', alt: '', width: 24, height: 24 }), 'delayq'),
  h('nav', { id: 'trail', 'aria-label': 'Location' }, q && pageLink('queue', { q }, q)),
  data.readAt && updated(data),
  session.access && tokenBadge(session.access),
  session.token && button('Sign out', signOut, { class: 'quiet' }),
  button('Theme', switchTheme, { class: 'quiet harmless' }));

export const staleWarning = ({ readAt, stale, problem }) => h('p', { id: 'trouble', hidden: !stale },
  h('span', { role: 'alert' }, stale && [h('b', {}, 'This page is not current. '), problem?.message ?? 'It is waiting for the server.']),
  stale && readAt && ` Its data is ${duration(ageOf(readAt))} old, from ${clock(serverTime(readAt))}.`,
  stale && ' It keeps trying.');
