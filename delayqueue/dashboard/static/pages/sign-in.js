import { valuesOf } from '../dialog.js';
import { callout, dim, field, h } from '../dom.js';
import { session, signIn } from '../session.js';

function onSubmit(event) {
  event.preventDefault();
  signIn(valuesOf(event.target).token);
}

export const signInPage = () => () => h('form', { class: 'card sign-in', onSubmit },
  h('h1', {}, 'Sign in'),
  session.refused && callout('bad', 'The server refused that token.'),
  dim('This server needs one of the tokens in its token file. The page keeps it until you sign out or close the tab.'),
  field('Token', {
    name: 'token', type: 'password', required: true, autofocus: true, autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*', title: 'A token is one word of ASCII letters, digits and signs.',
  }),
  h('button', { class: 'primary' }, 'Sign in'));
