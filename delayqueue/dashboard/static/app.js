// Shows the page that the URL's fragment names, such as #/queue?q=orders.
//
// A page is a function of the fragment's parameters, and of a signal that ends when the user
// leaves. It starts to poll what it needs, and returns its view: a function that describes
// the page as it should look now.
import { isForbidden, pollAccess } from './access.js';
import { undoOffers } from './actions/undo.js';
import { closeDialog } from './dialog.js';
import { h } from './dom.js';
import { closeNotice, noticeView } from './notice.js';
import { errorsPage } from './pages/errors.js';
import { eventsPage } from './pages/events.js';
import { forbiddenPage } from './pages/forbidden.js';
import { groupsPage } from './pages/groups.js';
import { overviewPage } from './pages/overview.js';
import { queuesPage } from './pages/queues.js';
import { schedulesPage } from './pages/schedules.js';
import { signInPage } from './pages/sign-in.js';
import { taskPage } from './pages/task.js';
import { tasksPage } from './pages/tasks.js';
import { header, staleWarning } from './parts/header.js';
import { freshness } from './poll.js';
import { setView } from './screen.js';
import { session } from './session.js';
import { escaped } from './text.js';

const pages = new Map([
  ['queue', overviewPage], ['tasks', tasksPage], ['task', taskPage], ['errors', errorsPage],
  ['groups', groupsPage], ['schedules', schedulesPage], ['events', eventsPage],
]);

function pageFor(name, queue) {
  if (session.needsToken) return signInPage;
  const page = queue && pages.get(name);
  if (isForbidden(page && queue)) return forbiddenPage;
  return page || queuesPage;
}

let visit;

function showPage() {
  closeDialog();
  visit?.abort();
  visit = new AbortController();
  const [, name, query] = location.hash.match(/^#\/([^?]*)(.*)/) ?? [];
  const params = Object.fromEntries(new URLSearchParams(query));
  const page = pageFor(name, params.q);
  const view = page(params, visit.signal);
  const key = Symbol('visit'); // so that no element, and no typed text, is kept from the last page
  if (session.token) pollAccess(visit.signal, () => pageFor(name, params.q) !== page && turnPage());
  document.title = escaped([params.id, params.q, 'delayq'].filter(Boolean).join(' · '));
  setView(() => {
    const data = freshness();
    return [
      header(params.q, data), staleWarning(data),
      h('main', { key, tabindex: -1, class: data.stale ? 'stale' : '' }, !session.needsToken && undoOffers(), view()),
      noticeView(),
    ];
  });
}

function turnPage() {
  showPage();
  document.querySelector('[autofocus]')?.focus();
  if (document.activeElement === document.body) document.querySelector('main').focus({ preventScroll: true });
}

addEventListener('hashchange', turnPage);
addEventListener('sessionchange', turnPage);
addEventListener('sessionchange', closeNotice);
addEventListener('pagehide', closeDialog);
showPage();
