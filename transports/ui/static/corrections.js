// The buttons and dialogs that change one memory, or settle a pair.

import { act, ask, dialogButton, preview } from "./actions.js";
import { mayUse, offers } from "./api.js";
import { addressOf } from "./cards.js";
import { inputValues } from "./dates.js";
import { area, button, checkbox, field, h, notice, notices, select } from "./dom.js";
import { discardDraftsOf, hasDraft } from "./drafts.js";
import { address } from "./place.js";
import { CATEGORIES, FIELDS, categoryName, isoDay, listOf, memoryCount, named, shortId } from "./words.js";

const SAVERS = { memoria_vectorial: ["save_hipocampo", "content"], memory_items: ["profile_hipocampo", "summary"] };
const ATTACHMENTS = { memoria_vectorial: "code_snippet", memory_items: "extra" };
const isConversation = (memory) => memory.table === "conversations";

function categoryFields({ categories }, isFact) {
  const own = categories.filter((name) => !isFact || !Object.hasOwn(CATEGORIES, name));
  return [
    isFact && h("div", { class: "checks", role: "group", "aria-label": "Filed under" },
      Object.entries(CATEGORIES).map(([name, title]) => checkbox(`in ${name}`, title, categories.includes(name)))),
    field(isFact ? "Other categories" : "Categories", h("input", { name: "categories", value: own.join(", ") })),
  ];
}

function chosenCategories(values, isFact) {
  const typed = listOf(values.categories).map((name) => (isFact ? categoryName(name) : name));
  return [...new Set([...Object.keys(CATEGORIES).filter((name) => `in ${name}` in values), ...typed])];
}

/** A rule may file a fact under more than the user chose, and the user is told so. */
function saved(chosen, { categories, operation }) {
  const added = chosen ? categories.filter((name) => !chosen.includes(name)) : [];
  if (!added.length) return operation ? "Saved. The earlier version is kept." : "Nothing was changed.";
  const reason = added.includes("relationships") ? "facts about family always are" : "every fact is in a category";
  return `Saved. It is filed under ${added.map((name) => named(CATEGORIES, name)).join(" and ")}, because ${reason}.`;
}

function edit(memory) {
  const attachment = ATTACHMENTS[memory.table], isFact = memory.memory_type === "profile" || memory.table === "memory_items";
  const when = memory.happened_at === memory.saved_at ? {} : inputValues(memory.happened_at);
  const input = (name) => field(FIELDS[name], h("input", { name, value: memory[name] }));
  let categories;
  const parameters = (values, edited) => {
    const { date, time, ...others } = edited;
    const changes = Object.fromEntries(Object.entries(others).filter(([name]) => !name.startsWith("in ")));
    const refiled = Object.keys(edited).some((name) => name === "categories" || name.startsWith("in "));
    categories = refiled ? (changes.categories = chosenCategories(values, isFact)) : null;
    if (date !== undefined || time !== undefined) {
      // With no date, a new time of day is one on the day of saving.
      const chosenDay = values.date || (time && inputValues(memory.saved_at).date);
      if (chosenDay) changes.happened_at = [chosenDay, values.time].filter(Boolean).join("T");
      else changes.clear = ["happened_at"];
    }
    return Object.keys(changes).length > 0 && { ...changes, id: memory.id };
  };
  return {
    title: "Edit",
    body: [
      field("Text", area("content", memory.content, 6)),
      attachment && field(FIELDS[attachment], area(attachment, memory[attachment], 2)),
      h("div", { class: "fields" },
        field("Type", select("memory_type", [...new Set(["event", "decision", "profile", memory.memory_type])], memory.memory_type)),
        input("project"), input("code")),
      categoryFields(memory, isFact),
      h("div", { class: "fields" },
        field("Date, if not when it was saved", h("input", { name: "date", type: "date", value: when.date })),
        field("Time of day, if it matters", h("input", { name: "time", type: "time", value: when.time }))),
    ],
    verb: "Save", despite: "Save mine anyway", doing: "Saving…", done: (data) => saved(categories, data),
    tool: "update_hipocampo", parameters, seen: [memory], bodyFor: (now) => edit(now).body,
  };
}

function supersede(memory) {
  const [tool, textField] = SAVERS[memory.table];
  return {
    title: "Supersede",
    body: [
      h("p", {}, "For a fact that has changed. The new one takes over its pin, project and categories, and this one is kept as the past."),
      field("What is true now", area("text", "", 4, { required: true })),
    ],
    verb: "Supersede", despite: "Supersede it anyway", doing: "Saving…", done: "Saved.", tool, seen: [memory],
    parameters: ({ text }) => ({ [textField]: text, ...(tool === "save_hipocampo" && { code: memory.code }), supersedes: [memory.id] }),
    destination: ({ id }) => addressOf(id),
  };
}

export const superseding = (successor, old) => ({
  tool: "supersede_memory", parameters: { id: old.id, by: successor.id }, seen: [old, successor], doing: "Superseding…", done: "Superseded.",
});

/** Any update can keep a pair apart, but only a dismissal takes more, and has its own kind in the journal. */
export function keepingApart(memories) {
  const ids = memories.map(({ id }) => id);
  const [tool, parameters] = offers("dismiss_duplicates")
    ? ["dismiss_duplicates", { ids }] : ["update_hipocampo", { id: ids[1], distinct_from: [ids[0]] }];
  return { tool, parameters, seen: memories, doing: "Saving…", done: "They are kept apart from now on." };
}

export const keepButton = (exchange) => mayUse("save_hipocampo") && dialogButton("Keep as a note", `note ${exchange.id}`, () => ({
  title: "Keep as a note",
  body: [
    h("p", {}, "A note outranks captured text, and names this exchange as its source. Cut it down to what should be remembered."),
    field("Note", area("content", [exchange.content, exchange.answer].filter(Boolean).join("\n\n"), 8, { required: true })),
    h("div", { class: "fields" }, field("Type", select("memory_type", ["event", "decision"])),
      field("Project", h("input", { name: "project", value: exchange.project }))),
  ],
  verb: "Keep", despite: "Keep it anyway", doing: "Saving…", done: ({ id }) => `Kept as note ${shortId(id)}.`,
  tool: "save_hipocampo", seen: [exchange],
  parameters: (values) => ({ ...values, happened_at: exchange.happened_at, derived_from: [exchange.id] }),
}));

/** A group of an erasure's preview, if it has any memories. */
export const listed = (title, memories = []) => memories.length > 0 &&
  [h("p", {}, title), h("pre", {}, memories.map(({ label }) => label.replace(/(?<=^\()[\d-]{10}/, isoDay)).join("\n"))];

export const supersededChoice = (superseded) => [
  listed("It superseded these, which may hold the same text:", superseded),
  superseded.length > 0 && checkbox("superseded", "Erase what it superseded too"),
];

function erase(memory, { going, superseded, same_text, derived, warnings, digest }) {
  const merged = going.slice(1).filter(({ status }) => status === "merged");
  const done = () => {
    discardDraftsOf(going.map(({ id }) => id));
    return "Erased.";
  };
  ask({
    title: "Erase for good?",
    body: [
      listed("This removes the following, with every earlier version. Unlike Delete, it cannot be undone.", going),
      merged.length > 0 && notice(`It also erases the ${memoryCount(merged.length)} merged into it.`),
      supersededChoice(superseded),
      listed("These hold the same text, and will stay:", same_text),
      listed("These notes were drawn from it, and will stay:", derived),
      notices(warnings),
    ],
    verb: "Erase", danger: true, doing: "Erasing…", done, tool: "erase_memory", seen: [memory],
    parameters: (values) => ({ id: memory.id, digest, superseded: "superseded" in values }),
    destination: () => (isConversation(memory) ? "#/conversations" : address("timeline", { project: memory.project })),
  });
}

export function correctionButtons(memory) {
  const { id, pinned, status } = memory;
  const quick = (label, doing, done, tool, more) =>
    button(label, () => act({ tool, parameters: { id, ...more }, seen: [memory], doing, done }));
  const ofNote = () => [
    dialogButton("Edit", `edit ${id}`, () => edit(memory), { class: "primary" }),
    quick(pinned ? "Unpin" : "Pin", "Saving…", pinned ? "Unpinned." : "Pinned.", "update_hipocampo", { pinned: !pinned }),
    mayUse(SAVERS[memory.table]?.[0]) && dialogButton("Supersede", `supersede ${id}`, () => supersede(memory)),
  ];
  // What was typed for a memory that has since left search can still be read and copied.
  const stranded = (name, describe) => hasDraft(name) && dialogButton("Your unsaved text", name, () => ({ ...describe(memory), verb: null }));
  return mayUse("update_hipocampo") && [
    status !== "live" && [stranded(`edit ${id}`, edit), stranded(`supersede ${id}`, supersede)],
    status === "live" && [isConversation(memory) ? keepButton(memory) : ofNote(), quick("Delete", "Deleting…", "Deleted.", "delete_hipocampo")],
    status === "deleted" && quick("Restore", "Restoring…", "Restored.", "restore_memory"),
    button("Erase…", () => preview("preview_erasure", { id }, (plan) => erase(memory, plan)), { class: "danger" }),
  ];
}
