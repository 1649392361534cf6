// Chooses the view from the address, and draws the navigation around it.

import { abandonReads, call, offers, store } from "./api.js";
import { showTimesIn } from "./dates.js";
import { field, h, later, pause, prose, put, settled } from "./dom.js";
import { hasDrafts, resumeDraft } from "./drafts.js";
import { enterPlace, forgetPlace, rememberPlace, restorePlace } from "./place.js";
import { askForToken, signIn, signOut, token } from "./session.js";
import { closeToast } from "./toast.js";
import { conversationsView } from "./views/conversations.js";
import { journalView } from "./views/journal.js";
import { memoryView } from "./views/memory.js";
import { profileView } from "./views/profile.js";
import { projectsView } from "./views/projects.js";
import { recalledView } from "./views/recalled.js";
import { reviewView } from "./views/review.js";
import { searchView } from "./views/search.js";
import { statusView } from "./views/status.js";
import { timelineView } from "./views/timeline.js";

const VIEWS = new Map(Object.entries({
  search: searchView,
  timeline: timelineView,
  profile: profileView,
  conversations: conversationsView,
  recalled: recalledView,
  projects: projectsView,
  review: reviewView,
  journal: journalView,
  status: statusView,
  memory: memoryView,
}));
const [THEME, INTERRUPTED_AT] = ["hipocampo-theme", "hipocampo-interrupted-at"];
// How long the old view stays while the parts of a new one load, and while the same one is drawn again.
const [PATIENCE, REDRAW_PATIENCE] = [150, 2000];
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
let drawing, refusal;

function signInView() {
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(new FormData(event.target).get("token"));
  };
  const input = h("input", {
    name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off", autofocus: true,
  });
  return h("form", { class: "panel stack narrow", onsubmit },
    h("h1", {}, "Sign in"),
    h("p", {}, prose("Paste the link that `hipocampo ui` prints, or a token from `hipocampo token create NAMESPACE`.")),
    field("Token", input),
    refusal && h("p", { class: "failure", role: "alert" }, prose(refusal), " A restart of the page's server ends its link."),
    hasDrafts() && h("p", { class: "notice" }, "What you typed is kept, and comes back when you sign in."),
    h("button", { class: "primary" }, "Sign in"));
}

async function describeStore() {
  Object.assign(store, (await call("describe_store")).data);
  put(byId("who"), store.namespace, store.read_only && " (read-only)");
  put(byId("zone"), `Dates and times are in ${showTimesIn(store.timezone, store.utc_offset)}.`);
  for (const link of document.querySelectorAll("nav [data-tool]")) link.hidden = !offers(link.dataset.tool);
}

async function build() {
  const [, path, query] = location.hash.match(/^#?\/*([^?]*)\??(.*)$/s);
  const name = VIEWS.has(path) ? path : "search";
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · Hipocampo`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  byId("sign-out").hidden = !token();
  if (!token()) return signInView();
  const described = describeStore();
  // Status must open even when the database is down, since it says what to do about that.
  if (name === "status") described.catch(() => {});
  else await described;
  return VIEWS.get(name)(Object.fromEntries(new URLSearchParams(query)), described);
}

async function draw(patience = PATIENCE) {
  rememberPlace();
  enterPlace();
  abandonReads();
  const view = (drawing = later(build, { class: "view" }));
  main.setAttribute("aria-busy", "true");
  await view.loading;
  await Promise.race([settled(view), pause(patience)]);
  if (drawing !== view) return;
  main.removeAttribute("aria-busy");
  put(main, view);
  restorePlace();
  resumeDraft(main);
}

function navigate() {
  if (!location.hash.startsWith("#token=")) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    return token() || refusal ? draw() : draw().then(askForToken);
  }
  const link = location.hash;
  history.replaceState(null, "", sessionStorage.getItem(INTERRUPTED_AT) ?? "#/search");
  signIn(link);
}

/** Drop all that belongs to the last sign-in, which could otherwise act on the next one's namespace. */
function changeSession({ detail: problem }) {
  refusal = problem;
  if (problem) sessionStorage.setItem(INTERRUPTED_AT, location.hash);
  else sessionStorage.removeItem(INTERRUPTED_AT);
  closeToast();
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  for (const each of [main, byId("who"), byId("zone")]) put(each);
  for (const name of Object.keys(store)) delete store[name];
  forgetPlace();
  draw();
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, next);
  document.documentElement.style.colorScheme = next;
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.closest("input, textarea, select") || document.querySelector("dialog")) return;
  if (event.key === "/") {
    event.preventDefault();
    const box = main.querySelector("input[type=search]");
    if (box) box.focus();
    else location.hash = "#/search";
  } else if (event.key.toLowerCase() === "u") byId("toast").querySelector("[aria-keyshortcuts]")?.click();
  else if (!main.ariaBusy) main.querySelector("[data-shortcuts]")?.dispatchEvent(new CustomEvent("shortcut", { detail: event.key }));
}

document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
byId("theme").addEventListener("click", switchTheme);
byId("sign-out").addEventListener("click", signOut);
// Ignore the second click of a double click. It would hit whatever replaced the button, such as a redo.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
addEventListener("hashchange", navigate);
addEventListener("session", changeSession);
addEventListener("redraw", (event) => draw(REDRAW_PATIENCE).then(event.detail));
addEventListener("keydown", shortcut);
navigate();
