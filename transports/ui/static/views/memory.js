// One memory: its text, what can be done to it, its chain through time, and its history.

import { act } from "../actions.js";
import { call, mayUse } from "../api.js";
import { card, memoryLink, tags } from "../cards.js";
import { changesBetween } from "../changes.js";
import { correctionButtons, keepingApart, superseding } from "../corrections.js";
import { day, instant, moment } from "../dates.js";
import { differences } from "../diff.js";
import { button, h, heading, notice } from "../dom.js";
import { address } from "../place.js";
import { FIELDS, named } from "../words.js";

const MOST_LINKS = 200;

const section = (id, title, items) => items.length > 0 && h("section", { class: "stack", id }, h("h2", {}, title), items);

const revision = (now, before) => h("article", { class: "card" },
  h("div", { class: "meta" }, h("strong", {}, `Version ${now.version}`), h("span", {}, instant(now.changed_at))),
  before ? changesBetween(before, now) : h("p", { class: "text" }, differences(now.content, now.content)));

function chain({ id, chain: links }) {
  const link = (each) => h("li", { class: each.status, "aria-current": each.id === id && "true", "data-key": `chain ${each.id}` },
    h("div", { class: "meta" },
      h("strong", {}, each.until ? `${day(each.happened_at)} – ${day(each.until)}` : `Since ${day(each.happened_at)}`),
      memoryLink(each.id), tags({ status: each.status })),
    h("p", { class: "text" }, each.content));
  return links.length > 1 && section("chain", "Through time", [h("ol", { class: "chain" }, links.map(link))]);
}

function standing({ status, replaced_by }, link) {
  const other = replaced_by ? link(replaced_by) : "a memory that was erased";
  const words = {
    retired: ["Superseded by ", other, ". Only a search of the past finds it."],
    merged: ["Merged into ", other, ", which searches find in its place."],
    deleted: "Deleted. Searches do not find it.",
  };
  return status !== "live" && notice(words[status]);
}

function laterCard(memory, statement) {
  const decide = (label, action) => mayUse(action.tool) && button(label, () => act(action));
  const footer = h("div", { class: "actions" },
    decide("This supersedes it", superseding(statement, memory)), decide("Both are true", keepingApart([memory, statement])));
  return card(statement, { key: `later ${statement.id}`, footer });
}

export async function memoryView({ id }) {
  const [{ data: memory }, { data: later }] =
    await Promise.all([call("get_hipocampo", { id, format: "json" }), call("list_later", { id })]);
  const { merged, derived_from, distinct_from, session_id } = memory;
  const ids = [memory.replaced_by, ...derived_from, ...distinct_from, ...merged].filter(Boolean).slice(0, MOST_LINKS);
  const linked = ids.length ? (await call("look_up_memories", { ids })).data.memories : [];
  const isErased = (other) => ids.includes(other) && !linked.some((each) => each.id === other);
  const link = (other) => (isErased(other) ? "a memory that was erased" : memoryLink(other));
  const links = (others) => others.length > 0 && others.map((other, at) => [at > 0 && ", ", link(other)]);
  const isExchange = memory.table === "conversations";
  const facts = [
    ["Date", moment(memory.happened_at)], ["Last mentioned", instant(memory.mentioned_at)], ["Source", memory.source],
    ["Session", isExchange ? h("a", { href: address("conversations", { session: session_id }) }, session_id) : session_id],
    ["Drawn from", links(derived_from)], ["Holds beside", links(distinct_from)], ["Merged into it", links(merged)],
    ["Id", String(memory.id)], ["Metadata", Object.keys(memory.metadata).length > 0 && JSON.stringify(memory.metadata)],
    ["Changes", h("a", { href: address("journal", { id: String(memory.id) }) }, "In the journal, with their undo")],
  ];
  const versions = [...memory.history, memory];
  const related = memory.related.filter((each) => !later.memories.some((other) => other.id === each.id));
  return [
    heading([isExchange ? "Exchange " : "Memory ", memoryLink(memory.id)], correctionButtons(memory)),
    standing(memory, link),
    h("article", { class: "panel stack", id: "memory" },
      h("div", { class: "meta" }, tags(memory)),
      h("p", { class: "text large" }, memory.content),
      memory.texts.slice(1).map((name) => [h("h3", {}, named(FIELDS, name)), h("pre", {}, memory[name])]),
      h("dl", {}, facts.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]))),
    section("later", "Said later, and may replace it", later.memories.map((each) => laterCard(memory, each))),
    chain(memory),
    section("related", "Related", related.map((each) =>
      card(each, { footer: h("p", { class: "muted small text" }, `In common: ${each.through}`) }))),
    versions.length > 1 && section("history", "History", versions.map((version, at) => revision(version, versions[at - 1])).reverse()),
  ];
}
