import { button, callout, card } from '../dom.js';
import { eventTable, pollEvents } from '../parts/event-feed.js';
import { queueFrame } from '../parts/frame.js';
import { loaded } from '../poll.js';
import { redraw } from '../screen.js';
import { name } from '../text.js';
import { clock, now } from '../time.js';

const shown = 100;

const columns = { Kind: (event) => name(event.task.kind), Group: (event) => name(event.task.group), Revision: (event) => event.revision };

export function eventsPage({ q }, signal) {
  const { frame } = queueFrame(q, 'events', signal);
  const events = pollEvents(q, signal);
  let held;
  const toggle = () => {
    held = held ? undefined : { events: events.value, at: now() };
    redraw();
  };
  return () => [
    frame(),
    card('Latest events', events.value && button(held ? 'Follow' : 'Hold still', toggle),
      held && callout('warning', `This list has stood still since ${clock(held.at)}. Press Follow to see newer events.`),
      loaded(events, (latest) => eventTable(held?.events ?? latest, shown, columns))),
  ];
}
