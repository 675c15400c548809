// The token, which is kept until the tab closes or the user signs out.

const storageKey = 'delayq-token';

export const session = {
  token: sessionStorage.getItem(storageKey),
  /** access is the token's name, queues and rights, once the server has told them. */
  access: undefined,
  /** needsToken is set while the user must sign in, and refused if the server has just refused a token. */
  needsToken: false,
  refused: false,
};

function setToken(token, refused = false) {
  if (token) sessionStorage.setItem(storageKey, token);
  else sessionStorage.removeItem(storageKey);
  Object.assign(session, { token, access: undefined, needsToken: !token, refused });
  dispatchEvent(new Event('sessionchange'));
}

export const signIn = (token) => setToken(token);

export const signOut = () => setToken(null);

/** tokenRefused asks for another token, unless that has happened since the refused request was sent. */
export function tokenRefused(token) {
  if (token === session.token && !session.needsToken) setToken(null, Boolean(token));
}
