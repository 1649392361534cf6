// Keeps the user's place in each entry of the history: the scroll, the focus, and what was unfolded.
// An element with `data-key` is an item, which can be found again after the view is drawn anew.

import { button, h, later, settled } from "./dom.js";

const [PLACES, VISIT] = ["hipocampo-places", "hipocampo-visit"];
const CONTROLS = "a, button, input, select, summary";
const MOST_PLACES = 50;
const main = document.querySelector("main");
let place = { unfolded: {} }, entry, shown, focused, returning, awaited;

const stored = () => JSON.parse(sessionStorage.getItem(PLACES) ?? "{}");
const items = () => [...main.querySelectorAll("[data-key]")];

const focusedItem = () => focused?.isConnected && focused.closest("[data-key]");

/** Gives a function that makes the next drawing of this view go to the item that has the focus now. */
export function bookmark() {
  const key = focusedItem()?.dataset?.key, markedAt = entry;
  return () => (awaited = markedAt === entry && key);
}

/** Note where the user is in the view that is on the screen. */
export function rememberPlace() {
  if (!shown || returning) return;
  const item = focusedItem();
  shown.place.scroll = scrollY;
  shown.place.focus = item && {
    // If the item is gone next time, its neighbours take its place.
    keys: [item, ...neighbours(item)].map((each) => each.dataset.key),
    control: [...item.querySelectorAll(CONTROLS)].indexOf(focused),
    top: item.getBoundingClientRect().top,
  };
  const latest = Object.entries({ ...stored(), [shown.entry]: shown.place }).slice(-MOST_PLACES);
  sessionStorage.setItem(PLACES, JSON.stringify(Object.fromEntries(latest)));
}

function neighbours(item) {
  const alike = items().filter((each) => each.tagName === item.tagName);
  const at = alike.indexOf(item);
  return [...alike.slice(at + 1, at + 6), ...alike.slice(Math.max(at - 5, 0), at).reverse()];
}

/** Take up the place of the current entry. One from before a sign-out loses its address. */
export function enterPlace() {
  if (!sessionStorage.getItem(VISIT)) sessionStorage.setItem(VISIT, Math.random());
  const visit = sessionStorage.getItem(VISIT);
  if (history.state?.visit !== visit) {
    history.replaceState({ visit, entry: `at ${Math.random()}` }, "", history.state ? "#/search" : undefined);
  }
  if (entry !== history.state.entry) place = stored()[history.state.entry] ?? { unfolded: {} };
  entry = history.state.entry;
}

export function forgetPlace() {
  shown = undefined;
}

/** Put the user back in the view that is now on the screen, and again once all its parts have loaded. */
export async function restorePlace() {
  const own = (shown = returning = { entry, place });
  const wanted = awaited;
  awaited = undefined;
  goTo(own.place, wanted);
  await settled(main);
  if (returning !== own) return;
  returning = undefined;
  if (own.place.scroll || own.place.focus || wanted) goTo(own.place, wanted);
}

function goTo({ scroll, focus }, wanted) {
  const { keys = [], control, top } = focus || {};
  const present = new Map(items().map((item) => [item.dataset.key, item]));
  const item = present.get([wanted, ...keys].find((key) => present.has(key)));
  scrollTo(0, scroll ?? 0);
  if (!item) return (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  if (item.dataset.key !== keys[0]) return moveTo(item);
  scrollBy(0, item.getBoundingClientRect().top - top);
  focusOn(item.querySelectorAll(CONTROLS)[control] ?? item);
}

function focusOn(element) {
  if (!element.matches(CONTROLS)) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Give an item the focus, and scroll no further than it takes to show it. */
export function moveTo(item) {
  focusOn(item);
  item.scrollIntoView({ block: "nearest" });
}

export const address = (view, parameters) => {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
};

/** Put a view's filters in its address, without a new entry in the history. */
export function setAddress(view, parameters) {
  history.replaceState(history.state, "", address(view, parameters));
}

/** A form of filters, and below it what `build` makes of them. The form stays, since each arrow key is a change. */
export function filtered(view, chosen, fields, build) {
  const below = h("div", {}, later(() => build(chosen)));
  const onchange = (event) => {
    const values = Object.fromEntries(new FormData(event.currentTarget));
    setAddress(view, values);
    place.unfolded = {};
    below.replaceChildren(later(() => build(values)));
  };
  const onsubmit = (event) => event.preventDefault();
  return [h("form", { class: "fields", "data-key": "filters", onchange, onsubmit }, fields), below];
}

/** A list that grows on request. `page(cursor)` gives its items and the next cursor, if any. */
export function paged(name, page) {
  const { unfolded } = place, listed = new Set();
  const isNew = (key) => !key || (!listed.has(key) && listed.add(key));
  const from = (cursor, number) => later(async () => {
    const [content, next] = await page(cursor);
    const fresh = content.flat(Infinity).filter((each) => isNew(each?.dataset?.key));
    if (next && number < unfolded[name]) return [fresh, from(next, number + 1)];
    const more = next && button("Show more", async () => {
      unfolded[name] = number + 1;
      const following = from(next, number + 1);
      await following.loading;
      more.replaceWith(following);
      moveTo(following.querySelector("[data-key]") ?? following);
    }, { class: "more" });
    return [fresh, more];
  });
  return from(undefined, 1);
}

/**
 * The same for a tool that pages by position. `page({offset, limit})` gives the items, and whether more follow.
 * Each page takes in the one before, so that nothing is skipped if items have left the list meanwhile.
 */
export const pagedByOffset = (name, size, page) => paged(name, async (start = 0) => {
  const offset = Math.max(start - size, 0);
  const [content, more] = await page({ offset, limit: start + size - offset, first: !start });
  return [content, more && start + size];
});

/** A disclosure whose content is built when it is first opened. */
export function unfolding(key, attributes, summary, build) {
  const { unfolded } = place;
  const details = h("details", { "data-key": key, open: Boolean(unfolded[key]), ...attributes }, h("summary", {}, summary));
  const fill = () => {
    unfolded[key] = details.open;
    if (details.open && details.children.length === 1) details.append(later(build));
  };
  details.addEventListener("toggle", fill);
  if (details.open) fill();
  return details;
}

history.scrollRestoration = "manual";
main.addEventListener("focusin", (event) => (focused = event.target));
// A user who moves while the view is still loading has chosen a new place.
for (const event of ["keydown", "pointerdown", "wheel"]) addEventListener(event, () => (returning = undefined), true);
addEventListener("pagehide", rememberPlace);
