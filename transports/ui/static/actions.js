// The one way to change something. An action says that it is working, carries the versions that
// the user saw, shows what changed if those no longer hold, and offers to undo what it did.
//
// An action has these fields:
//   tool, parameters   What to call. In a dialog, `parameters(values, edited)` makes them from the form.
//   seen               The memories that it touches, as the view showed them.
//   doing, done        What to say meanwhile and afterwards. `done` may be a function of the reply's data.
//   destination        Gives the address to go to afterwards, from the reply's data.
//   leadBack           Called on success, by an undo that returns the user to where they acted.

import { mayUse, request } from "./api.js";
import { changeCard, changedSince } from "./changes.js";
import { Abandoned, button, h, notice, problem, prose, put, redraw } from "./dom.js";
import { Draft } from "./drafts.js";
import { bookmark } from "./place.js";
import { closeToast, toast, toastWorking } from "./toast.js";
import { forPeople } from "./words.js";

const CHANGED = "Nothing was done, because this changed after you saw it.";

const versionsOf = (memories = []) => memories.map(({ id, version }) => ({ id, version }));

/** Resolves to the reply, or to the error and the changes that explain it, or to nothing after a sign-out. */
async function send(tool, parameters, seen) {
  const _seen = Object.fromEntries(seen.map(({ id, version }) => [id, version]));
  try {
    return { reply: await request(tool, { ...parameters, _seen }) };
  } catch (error) {
    const changes = error.refused ? await changedSince(seen).catch((failure) => failure) : [];
    if (error instanceof Abandoned || changes instanceof Abandoned) return {};
    return { error, changes: Array.isArray(changes) ? changes : [] };
  }
}

/** The action that reverses an operation. To undo an undo is to redo. */
export const reversal = (operation, redo) => ({
  tool: "hipocampo_undo", parameters: { operation }, undoes: !redo,
  doing: redo ? "Redoing…" : "Undoing…", done: redo ? "Redone." : "Undone.",
});

/** Where the user is as an action begins. An undo keeps the origin of what it reverses. */
const originOf = (action) => ({ address: location.hash, leadBack: action.leadBack ?? bookmark() });

async function finish({ done, undoes, destination, leadBack }, { data, notices }, origin) {
  const said = [typeof done === "function" ? done(data) : done, ...notices.map(forPeople)].filter(Boolean);
  const reverse = data.operation && mayUse("hipocampo_undo") &&
    button(undoes ? "Redo" : "Undo", () => act({ ...reversal(data.operation, undoes), leadBack: origin.leadBack }),
      { "aria-keyshortcuts": "U" });
  leadBack?.();
  toast(prose(said.join("\n")), reverse);
  // A user who has gone to another view meanwhile is left there.
  const next = location.hash === origin.address && destination?.(data);
  if (next && next !== location.hash) location.hash = next;
  else await redraw();
}

function openDialog(title, ...content) {
  const dialog = h("dialog", { "aria-label": title }, h("form", { class: "stack", method: "dialog" }, h("h2", {}, title), content));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function report({ error, changes }) {
  if (!changes.length) return toast(problem(error));
  closeToast();
  const close = button("Close", () => dialog.close(), { class: "primary", autofocus: true });
  const dialog = openDialog("Changed meanwhile", notice(CHANGED), changes.map(changeCard), h("div", { class: "actions" }, close));
  dialog.addEventListener("close", redraw);
}

/** Run an action at once. */
export async function act(action) {
  const origin = originOf(action);
  toastWorking(action.doing);
  const outcome = await send(action.tool, action.parameters, versionsOf(action.seen));
  if (outcome.reply) await finish(action, outcome.reply, origin);
  else if (outcome.error) report(outcome);
}

/** Ask a tool what an action would do, and hand its data to `show`. */
export async function preview(tool, parameters, show) {
  const startedAt = location.hash;
  const { reply, error } = await send(tool, parameters, []);
  if (error) toast(problem(error));
  else if (reply && location.hash === startedAt) show(reply.data);
}

/**
 * Run an action from a dialog, which stays open for as long as the action is refused. Its further fields are:
 *   title, body, verb, danger   What the dialog shows. Without a verb, it can only be read.
 *   draft                       The name under which typed text is kept.
 *   despite                     The verb with which the user may go on after seeing a change.
 *   bodyFor                     Gives the body for the memory as it is now, to renew the fields that were not edited.
 */
export function ask(action) {
  const outcomeBox = h("div", { class: "stack", role: "alert" });
  const submit = h("button", { class: action.danger ? "danger" : "primary", hidden: !action.verb }, action.verb);
  const cancel = button("Cancel", () => dialog.close());
  const discard = button("Discard draft", () => {
    draft.discard();
    dialog.close();
  }, { class: "quiet" });
  const buttons = h("div", { class: "actions" }, discard, cancel, submit);
  const working = h("p", { class: "working", role: "status", hidden: true }, `${action.doing} This cannot be called back.`);
  const fieldset = h("fieldset", { class: "stack" }, outcomeBox, action.body, buttons);
  const dialog = openDialog(action.title, fieldset, working);
  const form = dialog.querySelector("form"), draft = new Draft(form, action.draft), origin = originOf(action);
  let seen = draft.restore() ?? versionsOf(action.seen), outdated = false;
  if (draft.exists) put(outcomeBox, notice("This holds what you typed earlier and did not save."));
  discard.hidden = !draft.exists;

  // Once a change is sent it may go through, so nothing offers to cancel it.
  function setWorking(on) {
    fieldset.disabled = buttons.hidden = on;
    working.hidden = !on;
    dialog.setAttribute("closedby", on ? "none" : "closerequest");
  }

  function showChanges(changes) {
    outdated = true;
    put(outcomeBox, notice(CHANGED), changes.map(changeCard));
    put(submit, action.despite).hidden = !action.despite || changes.some(({ now }) => now?.status !== "live");
    seen = versionsOf(seen.map((each) => changes.find(({ id }) => id === each.id)?.now ?? each));
    if (action.bodyFor && changes[0].now) draft.rebase(h("form", {}, action.bodyFor(changes[0].now)));
    draft.keep(seen);
    put(discard, "Discard mine");
  }

  form.addEventListener("input", () => {
    draft.keep(seen);
    discard.hidden = !draft.exists;
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.hidden) return;
    const values = Object.fromEntries(new FormData(form));
    const parameters = typeof action.parameters === "function" ? action.parameters(values, draft.edited) : action.parameters;
    if (!parameters) return dialog.close();
    setWorking(true);
    const outcome = await send(action.tool, parameters, seen);
    setWorking(false);
    if (outcome.reply) {
      draft.discard();
      outdated = false;
      dialog.close();
      return finish(action, outcome.reply, origin);
    }
    if (!outcome.error) return;
    if (!dialog.open) return report(outcome);
    if (outcome.changes.length) showChanges(outcome.changes);
    else put(outcomeBox, h("p", { class: "failure" }, problem(outcome.error)));
    (form.querySelector("textarea") ?? cancel).focus({ preventScroll: true });
    dialog.scrollTo(0, 0);
  });
  dialog.addEventListener("cancel", (event) => fieldset.disabled && event.preventDefault());
  dialog.addEventListener("close", () => {
    draft.setAside();
    if (fieldset.disabled) toastWorking(action.doing);
    else if (draft.exists) toast("Not saved. What you typed is kept as a draft.");
    if (outdated) redraw();
  });
}

/** A button that opens a dialog in which the user types. `describe()` gives its action. */
export const dialogButton = (label, draft, describe, attributes) =>
  button(label, () => ask({ ...describe(), draft }), { "data-draft": draft, ...attributes });
