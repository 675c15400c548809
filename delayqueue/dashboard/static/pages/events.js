import { badge, button, card, dim, table } from '../dom.js';
import { clock } from '../format.js';
import { taskLink } from '../links.js';
import { follow, painted } from '../live.js';
import { frame } from './frame.js';

/** eventFeed shows the latest events that are added to it, newest first. */
export function eventFeed(size, moreColumns) {
  const events = [];
  const columns = {
    Time: (event) => event.time && clock(event.time),
    Event: (event) => badge(event.type),
    Task: (event) => taskLink(event.task),
    ...moreColumns,
  };
  const [region, repaint] = painted(() => (events.length ? table(events, columns) : dim('Nothing has happened lately.')));
  const feed = {
    region,
    held: false,
    repaint,
    add(event) {
      events.unshift(event);
      events.splice(size);
      if (!feed.held) repaint();
    },
  };
  return feed;
}

export function eventsPage({ q }, signal) {
  const feed = eventFeed(100, { Kind: (event) => event.task.kind, Revision: (event) => event.revision });
  follow(q, signal, feed.add);
  const hold = button('Hold still', () => {
    feed.held = !feed.held;
    hold.textContent = feed.held ? 'Follow' : 'Hold still';
    feed.repaint();
  });
  return [...frame(q, 'events', signal), card('Live events', hold, feed.region)];
}
