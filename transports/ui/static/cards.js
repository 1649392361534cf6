// A memory in a list.

import { store } from "./api.js";
import { day } from "./dates.js";
import { h, select } from "./dom.js";
import { address } from "./place.js";
import { CATEGORIES, STATUSES, named, shortId } from "./words.js";

export const addressOf = (id) => address("memory", { id: String(id) });

export const memoryLink = (id) => h("a", { href: addressOf(id), class: "id" }, shortId(id));

export const tag = (text, kind = "") => text && h("span", { class: `tag ${kind}` }, text);

export const tags = (memory) => [
  tag(memory.status !== "live" && STATUSES[memory.status], "warning"),
  tag(memory.pinned && "pinned", "accent"),
  tag(memory.project, "project"),
  tag(memory.memory_type !== "event" && memory.memory_type),
  tag(memory.code),
  (memory.categories ?? []).slice(0, 8).map((name) => tag(named(CATEGORIES, name))),
];

/** The chosen project is offered even if it has no current memory. */
export function projectSelect(chosen) {
  const names = new Set([...store.projects.map(({ name }) => name), ...store.former_projects, chosen].filter(Boolean));
  return select("project", [["", "All projects"], ...[...names].sort(new Intl.Collator().compare)], chosen);
}

function highlighted(text, words) {
  if (!words?.length) return text;
  const literal = [...words].sort((a, b) => b.length - a.length)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  // Scripts that are written without spaces have no edges to their words.
  const letter = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\d]";
  const [start, end] = [`(?:(?<!${letter})|(?!${letter}))`, `(?:(?!${letter})|(?<!${letter}))`];
  const pattern = new RegExp(`${start}(${literal.join("|")})${end}`, "u");
  return text.split(pattern).map((part, at) => (at % 2 ? h("mark", {}, part) : part));
}

/** `body` stands in for the text, `label` goes first, and `footer` goes last. A card within an item has no `key`. */
export function card(memory, { body, label, footer, key = `memory ${memory.id}` } = {}) {
  const weak = memory.score < 40;
  const score = memory.score != null &&
    h("span", { class: `score ${weak ? "weak" : ""}`, title: "Score, out of 100" },
      Math.floor(memory.score), weak && " weak");
  return h("article", { class: "card", "data-key": key },
    h("div", { class: "meta" }, label && h("strong", {}, label), score, memoryLink(memory.id),
      memory.happened_at && h("span", {}, day(memory.happened_at)), tags(memory)),
    h("p", { class: "text" }, body ?? highlighted(memory.content, memory.matched), memory.partial && "…"),
    memory.attachment && h("pre", {}, highlighted(memory.attachment.text, memory.matched)),
    footer);
}
