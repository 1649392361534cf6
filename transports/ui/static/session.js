// Holds this tab's token, and hands it to a tab that is opened from this one.

const [TOKEN, LAST_TAB] = ["hipocampo-token", "hipocampo-last-tab"];
const tabs = new BroadcastChannel("hipocampo");
const thisTab = String(Math.random());

export const token = () => sessionStorage.getItem(TOKEN);

const announce = (problem) => dispatchEvent(new CustomEvent("session", { detail: problem }));

/** `given` is a token, or the whole link that `hipocampo ui` prints. */
export function signIn(given) {
  sessionStorage.setItem(TOKEN, given.trim().split("#token=").at(-1));
  announce();
}

/** The server no longer knows the token. Drafts stay, for when the user has signed in again. */
export function expire(problem) {
  sessionStorage.removeItem(TOKEN);
  announce(problem);
}

function forget() {
  sessionStorage.clear();
  announce();
}

export function signOut() {
  tabs.postMessage({ signedOut: token() });
  forget();
}

/** Only the tab that was used last answers, because the others may be in other namespaces. */
export const askForToken = () => tabs.postMessage({ ask: localStorage.getItem(LAST_TAB), from: thisTab });

const markAsLast = () => token() && localStorage.setItem(LAST_TAB, thisTab);

for (const event of ["pointerdown", "keydown", "session", "load"]) addEventListener(event, markAsLast, true);
tabs.onmessage = ({ data }) => {
  if (data.ask === thisTab && token()) tabs.postMessage({ to: data.from, token: token() });
  else if (data.to === thisTab && !token()) signIn(data.token);
  else if (data.signedOut && data.signedOut === token()) forget();
};
