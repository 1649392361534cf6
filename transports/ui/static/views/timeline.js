// A project's past: its memories by day, and the checkpoints that sum them up.

import { act } from "../actions.js";
import { call, mayUse, offers } from "../api.js";
import { card, projectSelect } from "../cards.js";
import { day, span } from "../dates.js";
import { button, empty, field, h, heading, select } from "../dom.js";
import { address, filtered, paged, pagedByOffset, unfolding } from "../place.js";
import { memoryCount } from "../words.js";

const SHOWN = [["live", "Current"], ["pinned", "Pinned"], ["retired", "Superseded"], ["deleted", "Deleted"]];

const list = (project, shown, more) => call("list_memories",
  { project, notes: shown === "live", ...(shown === "pinned" ? { pinned: true } : { status: shown }), ...more });

/** Where nothing is current, point to what was superseded or deleted. */
async function nothing(project, shown) {
  const others = shown === "live" ? SHOWN.slice(2) : [];
  const links = await Promise.all(others.map(async ([status, title]) =>
    (await list(project, status, { limit: 1 })).data.memories.length > 0 &&
    h("p", {}, "Some are under ", h("a", { href: address("timeline", { project, shown: status }) }, title), ".")));
  return empty("Nothing here", shown === "live" && !links.some(Boolean) && "Memories appear as your agent saves them.", links);
}

function memoriesByDay(project, shown) {
  let lastDay;
  return paged("memories", async (after) => {
    const { data } = await list(project, shown, { after });
    if (!after && !data.memories.length) return [[await nothing(project, shown)]];
    const items = data.memories.map((memory) => {
      const title = day(memory.happened_at) !== lastDay && h("h3", {}, day(memory.happened_at));
      lastDay = day(memory.happened_at);
      return [title, card(memory)];
    });
    return [items, data.next];
  });
}

function checkpoint({ id, project, first, last, sources: count, summary }) {
  const sources = () => pagedByOffset(`sources ${id}`, 10, async ({ offset, limit }) => {
    const { data } = await call("list_checkpoints", { id, offset, limit });
    return [data.sources.map((source) => card(source, { key: `source ${id} ${source.id}` })), data.next_offset];
  });
  return unfolding(`checkpoint ${id}`, { class: "checkpoint" }, [
    h("span", { class: "meta" }, h("strong", {}, span(first, last)), project && h("span", {}, project), h("span", {}, memoryCount(count))),
    h("span", { class: "text" }, summary),
  ], sources);
}

function checkpoints(project) {
  const all = pagedByOffset("checkpoints", 8, async ({ offset, limit, first }) => {
    const { data } = await call("list_checkpoints", { project, offset, limit });
    if (first && !data.checkpoints.length) {
      return [[empty("No checkpoints yet", "The daily maintenance sums up memories that are over a day old.")]];
    }
    return [data.checkpoints.map(checkpoint), data.next_offset];
  });
  const update = mayUse("hipocampo_checkpoint") && button("Update now", () => act({
    tool: "hipocampo_checkpoint", parameters: { dry_run: false }, doing: "Summing up…", done: "The checkpoints are up to date.",
  }));
  return h("section", { class: "stack" },
    h("div", { class: "heading", "data-key": "checkpoints" }, h("h2", {}, "Checkpoints"), update), all);
}

const lists = ({ project, shown }) => h("div", { class: "compared" },
  h("section", { class: "stack" }, h("div", { class: "heading" }, h("h2", {}, "Memories")), memoriesByDay(project, shown)),
  offers("list_checkpoints") && checkpoints(project));

export function timelineView({ project, shown }) {
  if (!SHOWN.some(([value]) => value === shown)) shown = "live";
  const fields = [field("Project", projectSelect(project)), field("Show", select("shown", SHOWN, shown))];
  return [heading("Timeline"), filtered("timeline", { project, shown }, fields, lists)];
}
