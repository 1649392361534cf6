// Every change, latest first, with its undo.

import { act, ask, reversal } from "../actions.js";
import { call, mayUse } from "../api.js";
import { memoryLink, tag } from "../cards.js";
import { instant } from "../dates.js";
import { differences } from "../diff.js";
import { button, empty, field, h, heading, select } from "../dom.js";
import { filtered, paged } from "../place.js";
import { FIELDS, memoryCount, named, shortId } from "../words.js";

const KINDS = {
  save: "Saved", update: "Changed", supersede: "Superseded", delete: "Deleted", restore: "Restored", merge: "Merged",
  dedup: "Merged repeats", dismiss: "Kept apart", import: "Imported", capture: "Captured", erase: "Erased",
  undo: "Undid", "rename project": "Renamed a project", "merge projects": "Merged projects", feedback: "Judged a recall",
  control: "Changed capture", review: "Reviewed", checkpoint: "Summed up", mask: "Masked secrets", maintenance: "Maintenance",
};
const OUTCOMES = { live: "made current", retired: "superseded", merged: "merged away", deleted: "deleted" };
const UNASKED = 2; // To supersede or merge a pair changes two memories.

function whatHappened({ fields, status, pinned, project, earlier_project }) {
  if (!fields) return "added";
  if (!fields.length) return "mentioned again";
  const special = {
    status: OUTCOMES[status], pinned: pinned ? "pinned" : "unpinned", merged: "kept", distinct_from: "kept apart",
    project: `moved from ${earlier_project ?? "no project"} to ${project ?? "no project"}`,
  };
  return fields.map((name) => special[name] ?? `${named(FIELDS, name).replaceAll("_", " ").toLowerCase()} changed`).join(", ");
}

const change = (each) => h("p", { class: "text change" },
  memoryLink(each.id), " ", h("span", { class: "muted" }, `${whatHappened(each)}: `),
  each.fields?.includes("content") ? differences(each.earlier_content, each.content) : each.content);

function reverseButton({ id, kind, undone_by, changed, changes }) {
  const verb = undone_by ? "Redo" : "Undo", action = reversal(undone_by ?? id, Boolean(undone_by));
  const confirm = () => ask({
    ...action, verb, danger: true, title: `${verb} operation ${id}?`,
    body: [h("p", {}, `It changes ${memoryCount(changed)}, among them these:`), changes.map(change)],
  });
  // An undo is reversed by the Redo of the operation that it undid.
  return !["erase", "undo"].includes(kind) && mayUse("hipocampo_undo") &&
    button(verb, changed > UNASKED ? confirm : () => act(action));
}

/** An operation's summary, with its ids as the page writes them. They are no links, since they may be erased. */
const summed = (summary) => summary.replace(/(?:id=|(?<=^memory ))([\w-]+)/g, (_, id) => shortId(id));

function entry(operation) {
  const { id, kind, summary, at, undone_by, changed, changes } = operation;
  return h("article", { class: "card", "data-key": `operation ${id}` },
    h("div", { class: "heading" },
      h("div", { class: "meta" }, h("strong", {}, `${id}. ${named(KINDS, kind)}`),
        summary && h("span", {}, summed(summary)), h("span", {}, instant(at)),
        tag(undone_by && `undone by ${undone_by}`, "warning")),
      reverseButton(operation)),
    changes.map(change),
    changed > changes.length && h("p", { class: "muted small" }, `and ${(changed - changes.length).toLocaleString()} more`));
}

const operations = ({ kind, id }) => paged("operations", async (before) => {
  const { data } = await call("read_journal", { kinds: kind, id: id || null, before });
  if (before || data.operations.length) return [data.operations.map(entry), data.next];
  return [[kind || id ? empty("No such change") : empty("Nothing has changed yet", "Every change is listed here.")]];
});

export const journalView = (chosen) => [
  heading("Journal"),
  filtered("journal", chosen, [
    field("Kind", select("kind", [["", "All"], ...Object.entries(KINDS)], chosen.kind)),
    field("Memory", h("input", { name: "id", value: chosen.id, placeholder: "Its id" })),
  ], operations),
];
