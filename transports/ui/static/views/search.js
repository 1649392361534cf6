// Search as you type, with one pipeline or two side by side.

import { call, store } from "../api.js";
import { card, projectSelect } from "../cards.js";
import { day } from "../dates.js";
import { empty, field, h, load, notice, notices, select } from "../dom.js";
import { pipelinePicture } from "../pipeline.js";
import { pagedByOffset, setAddress } from "../place.js";
import { categoryName, listOf, memoryCount } from "../words.js";

const PAGE = 10;
const PAUSE = 140;
const MORE_FILTERS = ["memory_type", "categories", "code", "session_id", "created_after", "created_before"];

function evidence(hit) {
  const parts = Object.entries(hit.evidence).filter(([, weight]) => Math.abs(weight) >= 0.005);
  return parts.length > 0 && h("p", { class: "muted small" },
    parts.map(([phase, weight]) => `${phase} ${weight.toFixed(2)}`).join(" · "));
}

async function cards(hits) {
  const ids = hits.flatMap((hit) => hit.later);
  const statements = ids.length ? (await call("look_up_memories", { ids })).data.memories : [];
  const laterThan = (hit) => statements.filter(({ id }) => hit.later.includes(id))
    .map((statement) => card(statement, { label: "Said later, and may replace it", key: null }));
  return hits.map((hit) => card(hit, {
    footer: [hit.until && h("p", { class: "muted small" }, `It held until ${day(hit.until)}.`), evidence(hit), laterThan(hit)],
  }));
}

async function column(parameters) {
  const search = (k, offset, probe) => call("search_hipocampo", { ...parameters, k, offset, probe, explain: true });
  const opening = await search(PAGE, 0, parameters.probe);
  const { results, confidence, listed } = opening.data;
  const { probe, ...asked } = parameters;
  const hits = pagedByOffset(JSON.stringify(asked), PAGE, async ({ offset, limit, first }) => {
    const { data } = first ? opening : await search(limit, offset, true);
    return [await cards(data.results.map((hit) => (listed ? { ...hit, score: null, evidence: {} } : hit))), data.results.length === limit];
  });
  return h("section", { class: "column" },
    h("div", { class: "stack" }, notices(opening.notices),
      !results.length && empty("Nothing found", "Try fewer filters, or other words."),
      results.length > 0 && confidence < 40 && notice("No good match. The nearest are weak."),
      hits),
    opening.data.explain.length > 0 && pipelinePicture(opening.data));
}

/** The page writes ids as #12, so a query of that form also shows the memory that it names. */
async function named(query) {
  const [, id] = query.match(/^\s*(?:#|id=)([0-9a-f-]{1,36})\s*$/i) ?? [];
  const found = id ? (await call("look_up_memories", { ids: [id] })).data.memories : [];
  return found.map((memory) => card(memory, { label: "Has this id", key: "named" }));
}

async function answer({ compare, ...parameters }) {
  const { query = "", pipeline, probe, ...filters } = parameters;
  if (!query.trim() && !Object.keys(filters).length) {
    return store.memories
      ? empty(`Search ${memoryCount(store.memories)}`,
        "Ask in any language. Put an exact phrase in quotes, or name a time such as “last week”.")
      : empty("No memories yet", "Connect an agent with `hipocampo connect`, or bring notes in with `hipocampo import`.");
  }
  if (filters.categories) parameters.categories = listOf(filters.categories).flatMap((typed) => [typed, categoryName(typed)]);
  const columns = [column(parameters), compare && column({ ...parameters, pipeline: compare, probe: true })];
  const [byId, ...found] = await Promise.all([named(query), ...columns]);
  return h("div", { class: "stack" }, byId, h("div", { class: compare ? "compared" : "single" }, found));
}

export function searchView(chosen) {
  const results = h("div", { id: "results" });
  const input = (name, type = "text") => h("input", { name, type, value: chosen[name] });
  let timer;
  // Half-typed queries are sent as probes, which stay out of the statistics and of tuning.
  const run = (probe) => {
    clearTimeout(timer);
    const values = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    load(results, () => answer({ ...values, probe }));
  };
  const oninput = () => {
    setAddress("search", Object.fromEntries(new FormData(form)));
    clearTimeout(timer);
    timer = setTimeout(() => form.isConnected && run(true), PAUSE);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    run(false);
  };
  const form = h("form", { role: "search", class: "stack", oninput, onsubmit },
    h("div", { class: "query" },
      h("input", {
        name: "query", type: "search", value: chosen.query, autofocus: true, autocomplete: "off",
        "aria-label": "Search", placeholder: "What would your agent ask?",
      }),
      h("button", { class: "primary" }, "Search")),
    h("div", { class: "fields" },
      field("Project", projectSelect(chosen.project)),
      field("As of", input("as_of", "date")),
      field("Pipeline", select("pipeline", store.pipelines, chosen.pipeline ?? store.pipeline)),
      field("Compare with", select("compare", [["", "Nothing"], ...store.pipelines], chosen.compare))),
    h("details", { open: MORE_FILTERS.some((name) => chosen[name]) }, h("summary", {}, "More filters"),
      h("div", { class: "fields" },
        field("Type", select("memory_type", [["", "Any"], "event", "decision", "profile", "conversation"], chosen.memory_type)),
        field("Categories", input("categories")),
        field("Code", input("code")),
        field("Session", input("session_id")),
        field("From", input("created_after", "date")),
        field("Until", input("created_before", "date")))));
  run(true);
  return [h("h1", { class: "unseen" }, "Search"), form, results];
}
