import { button, dim, h } from './dom.js';

export const field = (label, attributes, tag = 'input') => h('label', {}, label, h(tag, attributes));

/** form asks for values until submit takes them, and resolves to whether it did. */
export function form({ title, text, fields = [], verb, submit }) {
  const error = h('p', { class: 'error', role: 'alert', hidden: true });
  let busy = false;
  const send = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await submit(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value)));
      dialog.close('taken');
    } catch (refusal) {
      error.textContent = refusal.message;
      error.hidden = false;
    }
    busy = false;
  };
  const dialog = h('dialog', { 'aria-label': title }, h('form', { class: 'stack', submit: send },
    h('h2', {}, title), text && dim(text), fields, error,
    h('div', { class: 'row' }, button('Close', () => dialog.close()), h('button', { class: 'primary' }, verb))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => {
    dialog.remove();
    resolve(dialog.returnValue === 'taken');
  }));
}

let fading;

export function notify(text) {
  const notice = document.getElementById('notice');
  notice.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => notice.replaceChildren(), 6000);
}
