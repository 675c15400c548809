import { may, ownQueues } from '../access.js';
import { card, dim, facts } from '../dom.js';
import { pageLink } from '../links.js';
import { session } from '../session.js';

const listed = (words) => words.join(', ') || 'none';

/** forbiddenPage stands in for a page that the token may not read. */
export const forbiddenPage = ({ q }) => () => card(may('read') ? `This token may not read the queue ${q}` : 'This token may not read', null,
  facts([['Token', session.access.name], ['Its queues', listed(ownQueues())], ['Its rights', listed(session.access.rights)]]),
  dim(!may('read') && 'The dashboard needs the right “read”. ', 'Sign out to use another token.'),
  may('read') && pageLink('', {}, 'See its queues'));
