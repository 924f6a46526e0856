// The token. It is kept in local storage, which, unlike a cookie, no other site or port can use.

const KEY = "bem-token";
const TYPED = /[?&]token=([^&#]*)/;

export function authorization(token = localStorage.getItem(KEY)) {
  return token ? { authorization: `Bearer ${encodeURIComponent(token)}` } : {};
}

/** Keeps the token if it is the right one. The server then also sets the cookie that pictures need. */
export async function signIn(token) {
  const response = await fetch("api/status", { headers: authorization(token) });
  const isRight = response.ok && (await response.json()).signed_in;
  if (isRight) localStorage.setItem(KEY, token);
  return isRight;
}

export async function signOut() {
  localStorage.removeItem(KEY);
  await fetch("api/signout", { method: "POST" });
  location.reload();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Takes `token=` out of the address, also from behind a `#`, and signs in. Null if there was none. */
export async function signInFromAddress() {
  const typed = TYPED.exec(location.href)?.[1];
  if (typed === undefined) return null;
  history.replaceState(null, "", location.pathname + location.hash.replace(TYPED, ""));
  return (await signIn(decoded(typed))) || signIn(typed);
}

/** Makes a form with the field `token` sign in. */
export function handleForm(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await signIn(form.token.value.trim())) location.reload();
    else form.querySelector("[role=alert]").hidden = false;
  });
}
