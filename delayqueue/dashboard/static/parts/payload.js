// Shows a payload as indented JSON, as text or as bytes, and offers it as a file.
import { button, card, dim, dimSpan, h, row, spread } from '../dom.js';
import { redraw } from '../screen.js';
import { count, startOf } from '../text.js';

/** partLength is the most characters that are shown at once. A browser can take minutes to lay out a whole payload. */
const partLength = 20000;
/** maxIndent keeps deeply nested JSON from growing without bound. */
const maxIndent = 24;

const bytesOf = (task) => (task.payload_base64
  ? Uint8Array.from(atob(task.payload_base64), (character) => character.charCodeAt(0))
  : new TextEncoder().encode(task.payload));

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

function download(task) {
  const href = URL.createObjectURL(new Blob([bytesOf(task)], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: `${task.id}.bin` }).click();
  URL.revokeObjectURL(href);
}

/** formatsOf returns a function for each way in which a payload can be shown, the most readable first. */
const formatsOf = (task) => ({
  ...(isJSON(task.payload) && { JSON: () => indented(task.payload) }),
  ...(task.payload && { Text: () => task.payload }),
  Bytes: () => hexDump(bytesOf(task)),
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

/** payloadViewer returns the view of a task's payload. It remembers what the user chose. */
export function payloadViewer() {
  const choice = { format: undefined, part: 0 };
  let last = {};
  const choose = (changes) => () => {
    Object.assign(choice, changes);
    last = {};
    redraw();
  };

  function view(task) {
    if (task.payload === '') return card('Payload', null, dim('It is empty.'));
    const formats = formatsOf(task);
    const format = choice.format in formats ? choice.format : Object.keys(formats)[0];
    const parts = partsOf(formats[format]());
    const part = Math.min(choice.part, parts.length - 1);
    const turnTo = (label, other) => button(label, choose({ part: other }), { class: 'harmless', disabled: !(other in parts) });
    return card('Payload',
      row(
        dimSpan(count(bytesOf(task).length, 'byte'), task.payload_base64 && ', not UTF-8'),
        h('div', { class: 'choice', role: 'group', 'aria-label': 'Show the payload as' }, Object.keys(formats).map((name) =>
          button(name, choose({ format: name, part: 0 }), { key: name, class: 'harmless', 'aria-pressed': name === format }))),
        button('Download', () => download(task))),
      h('pre', { key: `${format} ${part}`, tabindex: 0, class: format === 'Bytes' ? 'bytes' : '' }, parts[part]),
      parts.length > 1 && spread(dim(`Part ${part + 1} of ${parts.length}`), row(turnTo('Previous part', part - 1), turnTo('Next part', part + 1))));
  }

  // A payload can be large, so it is formatted again only if it has changed.
  return (task) => {
    if (!last.view || last.text !== task.payload || last.base64 !== task.payload_base64) {
      last = { text: task.payload, base64: task.payload_base64, view: view(task) };
    }
    return last.view;
  };
}
