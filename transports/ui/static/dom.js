// Builds elements. Strings always become text nodes, so stored text can never be markup.

import { forPeople } from "./words.js";

/** Thrown in place of an answer that nobody waits for any more. It is never shown. */
export class Abandoned extends Error {}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replace an element's children, leaving out the conditional ones that did not apply. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button that is dimmed, and ignores clicks, until `act` has finished. */
export function button(label, act, attributes) {
  const onclick = async ({ currentTarget: pressed }) => {
    if (pressed.ariaBusy) return;
    pressed.ariaBusy = "true";
    try {
      await act();
    } finally {
      pressed.ariaBusy = null;
    }
  };
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export const area = (name, text, rows, attributes) =>
  Object.assign(h("textarea", { name, rows, ...attributes }), { defaultValue: text ?? "" });

export const checkbox = (name, label, checked) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** `choices` are values, or pairs of a value and its label. */
export function select(name, choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h("select", { name }, pairs.map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label)));
}

/** The server's or the page's own words, with what stands between backticks as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

export const empty = (title, advice, ...more) =>
  h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, prose(advice)), more);

export const notice = (...content) => h("p", { class: "notice" }, content);

export const notices = (texts) => texts.map(forPeople).map((text) => text && notice(prose(text)));

/** An error in words for people. */
export const problem = (error) => prose(forPeople(error.message) || error.message);

export const heading = (title, ...actions) =>
  h("div", { class: "heading" }, h("h1", {}, title), h("div", { class: "actions", "data-key": "actions" }, actions));

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Draw the current view again, in the same place. Resolves once it is shown. */
export const redraw = () => new Promise((done) => dispatchEvent(new CustomEvent("redraw", { detail: done })));

/** Show what `build` makes in `target`, or what went wrong. Only the latest request is shown. */
export function load(target, build) {
  const failure = (error) => h("div", { class: "empty failure", role: "alert" },
    h("strong", {}, "That did not work"), h("p", {}, problem(error)), button("Try again", redraw));
  const loading = (async () => build())()
    .catch((error) => (error instanceof Abandoned ? [...target.childNodes] : failure(error)))
    .then((content) => {
      if (target.loading !== loading) return;
      target.removeAttribute("aria-busy");
      put(target, content);
    });
  target.setAttribute("aria-busy", "true");
  return (target.loading = loading);
}

/** An element that shows the result of `build` once it is ready. */
export function later(build, attributes) {
  const target = h("div", { class: "stack", ...attributes });
  load(target, build);
  return target;
}

/** Resolves once nothing inside `root` is loading. */
export async function settled(root) {
  for (let busy; (busy = root.querySelector("div[aria-busy]"));) await busy.loading;
}
