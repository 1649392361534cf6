// Keeps what was typed in a dialog until it is saved or discarded, through a reload or a new sign-in.

import { store } from "./api.js";

const [DRAFT, INTERRUPTED] = ["hipocampo-draft", "hipocampo-interrupted"];

const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);
const assign = (control, value) => (control[control.type === "checkbox" ? "checked" : "value"] = value);
const keyOf = (name) => `${DRAFT} ${store.namespace} ${name}`;
const controls = (form) => [...form.elements].filter((control) => control.name);

/** Follows a form that still holds its first values. Without a `name`, nothing is kept. */
export class Draft {
  constructor(form, name) {
    this.form = form;
    this.key = name && keyOf(name);
    this.first = new Map(controls(form).map((control) => [control.name, valueOf(control)]));
  }

  /** The values that differ from the first ones, by name. */
  get edited() {
    const differing = controls(this.form).filter((control) => valueOf(control) !== this.first.get(control.name));
    return Object.fromEntries(differing.map((control) => [control.name, valueOf(control)]));
  }

  get exists() {
    return Boolean(this.key && sessionStorage.getItem(this.key));
  }

  /** Fill in what was typed earlier. Returns the versions that the user had seen then. */
  restore() {
    if (!this.exists) return null;
    const { edited, seen } = JSON.parse(sessionStorage.getItem(this.key));
    for (const control of controls(this.form).filter(({ name }) => name in edited)) assign(control, edited[control.name]);
    sessionStorage.setItem(INTERRUPTED, this.key);
    return seen;
  }

  /** Take the first values from a newer form. What the user has edited stays. */
  rebase(newer) {
    const { edited } = this, values = new Map(controls(newer).map((control) => [control.name, valueOf(control)]));
    for (const control of controls(this.form).filter(({ name }) => values.has(name))) {
      if (!(control.name in edited)) assign(control, values.get(control.name));
      this.first.set(control.name, control.name in edited ? values.get(control.name) : valueOf(control));
    }
  }

  keep(seen) {
    if (!this.key || !Object.keys(this.edited).length) return this.discard();
    sessionStorage.setItem(this.key, JSON.stringify({ edited: this.edited, seen }));
    sessionStorage.setItem(INTERRUPTED, this.key);
  }

  /** The user closed the dialog, so it is not opened again unasked. */
  setAside() {
    sessionStorage.removeItem(INTERRUPTED);
  }

  discard() {
    if (this.key) sessionStorage.removeItem(this.key);
  }
}

/** Open the dialog that a reload or a lost sign-in closed. Its button names it in `data-draft`. */
export function resumeDraft(root) {
  const key = sessionStorage.getItem(INTERRUPTED);
  if (!key || !sessionStorage.getItem(key) || document.querySelector("dialog")) return;
  [...root.querySelectorAll("[data-draft]")].find((each) => key === keyOf(each.dataset.draft))?.click();
}

export const hasDraft = (name) => keyOf(name) in sessionStorage;

export const hasDrafts = () => Object.keys(sessionStorage).some((key) => key.startsWith(DRAFT));

/** Drop the drafts whose names end in one of these ids, as when those memories are erased. */
export function discardDraftsOf(ids) {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(DRAFT) && ids.some((id) => key.endsWith(` ${id}`))) sessionStorage.removeItem(key);
  }
}
