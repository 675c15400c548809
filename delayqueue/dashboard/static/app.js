// Shows the page that the URL's fragment names, such as #/queue?q=orders.
import { h } from './dom.js';
import { link } from './links.js';
import { eventsPage } from './pages/events.js';
import { overviewPage } from './pages/overview.js';
import { queuesPage } from './pages/queues.js';
import { schedulesPage } from './pages/schedules.js';
import { taskPage } from './pages/task.js';
import { tasksPage } from './pages/tasks.js';

const pages = new Map([
  ['queue', overviewPage], ['tasks', tasksPage], ['task', taskPage], ['schedules', schedulesPage], ['events', eventsPage],
]);
const main = document.querySelector('main');
let visit;

function show() {
  visit?.abort();
  visit = new AbortController();
  const [name, query] = location.hash.slice(2).split('?');
  const params = Object.fromEntries(new URLSearchParams(query));
  const page = (params.q && pages.get(name)) || queuesPage;
  document.title = [params.id, params.q, 'delayq'].filter(Boolean).join(' · ');
  document.getElementById('trail').replaceChildren(params.q ? h('a', { href: link('queue', { q: params.q }) }, params.q) : '');
  main.replaceChildren(...page(params, visit.signal));
}

function offerThemes() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem('delayq-theme') ?? '';
  document.getElementById('theme').addEventListener('click', () => {
    const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    root.dataset.theme = dark ? 'light' : 'dark';
    localStorage.setItem('delayq-theme', root.dataset.theme);
  });
}

addEventListener('hashchange', () => {
  show();
  main.focus({ preventScroll: true });
});
show();
offerThemes();
