// Shows a task's payload, result or checkpoint as indented JSON, as text or as bytes, and offers it as a file.
// The data of each is { text, base64 }, of which the API sets one at most.
import { button, card, dim, dimSpan, h, row, spread } from '../dom.js';
import { redraw } from '../screen.js';
import { capitalized, count, startOf } from '../text.js';

/** partLength is the most characters that are shown at once. A browser can take minutes to lay out a whole payload. */
const partLength = 20000;
/** maxIndent keeps deeply nested JSON from growing without bound. */
const maxIndent = 24;

const bytesOf = (data) => (data.base64
  ? Uint8Array.from(atob(data.base64), (character) => character.charCodeAt(0))
  : new TextEncoder().encode(data.text));

function isJSON(text) {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

/** indented changes only the white space of valid JSON. Parsing it would round numbers, and drop repeated keys. */
function indented(json) {
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, maxIndent))}`;
  return json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|(\{\s*\}|\[\s*\])|([{[])|([}\]])|([,:])|\s+/g, (_, string, empty, open, close, separator) => {
    if (open) depth++;
    if (close) depth--;
    if (string) return string;
    if (empty) return empty[0] + empty.at(-1);
    if (close) return newLine() + close;
    if (separator === ':') return ': ';
    return open || separator ? (open ?? separator) + newLine() : '';
  });
}

const hex = (n, digits) => n.toString(16).padStart(digits, '0');

function hexDump(bytes) {
  const lines = [];
  for (let offset = 0; offset < bytes.length; offset += 16) {
    const line = [...bytes.subarray(offset, offset + 16)];
    const letters = line.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '.')).join('');
    lines.push(`${hex(offset, 5)}  ${line.map((byte) => hex(byte, 2)).join(' ').padEnd(47)}  ${letters}`);
  }
  return lines.join('\n');
}

function download(data, fileName) {
  const href = URL.createObjectURL(new Blob([bytesOf(data)], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

/** formatsOf returns a function for each way in which data can be shown, the most readable first. */
const formatsOf = (data) => ({
  ...(isJSON(data.text) && { JSON: () => indented(data.text) }),
  ...(data.text && { Text: () => data.text }),
  Bytes: () => hexDump(bytesOf(data)),
});

/** partsOf splits a text, at the ends of lines where it can. */
function partsOf(text) {
  const parts = [];
  let rest = text;
  while (rest.length > partLength) {
    const start = startOf(rest, partLength);
    const length = start.lastIndexOf('\n') + 1 || start.length;
    parts.push(rest.slice(0, length));
    rest = rest.slice(length);
  }
  return [...parts, rest];
}

/**
 * dataViewer returns the view of a task's field: "payload", "result" or "checkpoint". The view is
 * empty if the task lacks that field. It remembers what the user chose.
 */
export function dataViewer(field) {
  const title = capitalized(field);
  const choice = { format: undefined, part: 0 };
  let last = {};
  const choose = (changes) => () => {
    Object.assign(choice, changes);
    last = {};
    redraw();
  };

  function view(id, data) {
    if (data.text === undefined && !data.base64) return null;
    if (data.text === '') return card(title, null, dim('It is empty.'));
    const fileName = field === 'payload' ? `${id}.bin` : `${id}.${field}.bin`;
    const formats = formatsOf(data);
    const format = choice.format in formats ? choice.format : Object.keys(formats)[0];
    const parts = partsOf(formats[format]());
    const part = Math.min(choice.part, parts.length - 1);
    const turnTo = (label, other) => button(label, choose({ part: other }), { class: 'harmless', disabled: !(other in parts) });
    return card(title,
      row(
        dimSpan(count(bytesOf(data).length, 'byte'), data.base64 && ', not UTF-8'),
        h('div', { class: 'choice', role: 'group', 'aria-label': `Show the ${field} as` }, Object.keys(formats).map((name) =>
          button(name, choose({ format: name, part: 0 }), { key: name, class: 'harmless', 'aria-pressed': name === format }))),
        button('Download', () => download(data, fileName))),
      h('pre', { key: `${format} ${part}`, tabindex: 0, class: format === 'Bytes' ? 'bytes' : '' }, parts[part]),
      parts.length > 1 && spread(dim(`Part ${part + 1} of ${parts.length}`), row(turnTo('Previous part', part - 1), turnTo('Next part', part + 1))));
  }

  // Data can be large, so it is formatted again only if it has changed. The task's revision
  // does not tell, since a checkpoint leaves it alone.
  return (task) => {
    const data = { text: task[field], base64: task[`${field}_base64`] };
    if (!last.view || last.text !== data.text || last.base64 !== data.base64) last = { ...data, view: view(task.id, data) };
    return last.view;
  };
}
