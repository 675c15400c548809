import { h } from '../dom.js';
import { count } from '../text.js';
import { clock, duration } from '../time.js';

const [left, right, top, bottom] = [62, 512, 10, 150];

const label = (x, y, anchor, text) => h('text', { x, y, 'text-anchor': anchor }, text);

/** chart draws marks over gridlines, which are spread evenly from the bottom up. */
const chart = (description, levels, ends, marks) => h('svg', { class: 'chart', viewBox: '0 0 520 176', role: 'img', 'aria-label': description },
  levels.map((text, i) => {
    const y = bottom - (bottom - top) * i / (levels.length - 1);
    return [h('line', { x1: left, x2: right, y1: y, y2: y }), label(left - 8, y + 4, 'end', text)];
  }),
  label(left, 171, 'start', ends[0]), label(right, 171, 'end', ends[1]), marks);

export function forecastChart(counts, stepMillis) {
  const most = Math.max(2, ...counts);
  const unit = 2 * 10 ** Math.floor(Math.log10(most / 2));
  const ceiling = Math.ceil(most / unit) * unit;
  const width = (right - left) / counts.length;
  const bars = counts.map((n, i) => {
    const height = n && Math.max(2, (bottom - top) * n / ceiling);
    return h('rect', { x: left + i * width + 1, y: bottom - height, width: width - 2, height, rx: 2 },
      h('title', {}, `${count(n)} due within ${duration(stepMillis)} of ${i ? `${duration(i * stepMillis)} from now` : 'now'}`));
  });
  const levels = [0, ceiling / 2, ceiling].map((n) => n.toLocaleString('en', { notation: 'compact' }));
  return chart('Tasks that fall due in each step of time', levels, ['now', `in ${duration(counts.length * stepMillis)}`], bars);
}

/** latenessChart plots each start, {at, late} in milliseconds, on a scale of powers of ten. */
export function latenessChart(starts) {
  const decades = Math.max(2, Math.ceil(Math.log10(Math.max(...starts.map((start) => start.late)))));
  const times = starts.map((start) => start.at);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const dots = starts.map(({ at, late }) => h('circle', {
    cx: right - 4 - (right - left - 8) * (last - at) / (last - first || 1),
    cy: bottom - (bottom - top) * (Math.log10(Math.max(late, 0.1)) + 1) / (decades + 1),
    r: 2.5,
  }, h('title', {}, `${duration(late)} late at ${clock(at)}`)));
  // With many powers of ten, the labels would overlap.
  const levels = Array.from({ length: decades + 2 }, (_, i) => (decades > 6 && i % 2 ? '' : duration(10 ** (i - 1))));
  return chart('How late each recent attempt started', levels, [clock(first), clock(last)], dots);
}
