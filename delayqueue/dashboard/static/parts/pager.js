import { dimSpan, row, spread } from '../dom.js';
import { pageLink } from '../links.js';

/**
 * pager shows a list's total, and links to the pages before and after this one.
 * The API pages only forward, so the parameter "before" keeps the "after" of each earlier page.
 */
export function pager(page, params, next, total) {
  const { after } = params;
  const before = params.before?.split(',') ?? [];
  return spread(
    dimSpan(total, (after || next) && ` · page ${before.length + (after ? 2 : 1)}`),
    row(
      after && pageLink(page, { ...params, after: before.at(-1), before: before.slice(0, -1).join() }, 'Previous page'),
      next && pageLink(page, { ...params, after: next, before: [...before, after].filter(Boolean).join() }, 'Next page')));
}
