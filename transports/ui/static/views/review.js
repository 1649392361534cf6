// Facts that may have changed, and duplicates, side by side. Every decision has a key.

import { act } from "../actions.js";
import { call, mayUse, offers } from "../api.js";
import { card } from "../cards.js";
import { keepingApart, superseding } from "../corrections.js";
import { contrasted } from "../diff.js";
import { Abandoned, button, empty, h, heading, later, notice, notices, problem, put, redraw, settled } from "../dom.js";
import { moveTo, pagedByOffset, unfolding } from "../place.js";
import { syncQuestions } from "../synced.js";
import { counted, memoryCount, percent } from "../words.js";

const PAGE = 8;
const SIDE_BY_SIDE = 4;
const MOST_DISMISSED = 20;
const SUREST = 0.99; // A likelihood is an estimate, so it is never rounded up to a certainty.
const KEYS = [["J", "next"], ["K", "previous"], ["1", "the first supersedes"], ["2", "the second supersedes"],
  ["M", "merge"], ["B", "both are true"], ["U", "undo"]];

const keyOf = (memories) => `group ${memories.map(({ id }) => id).sort().slice(0, 2).join(" ")}`;
const isFact = (memory) => memory.memory_type === "profile";

/** A fact of the profile is never merged into a technical note, and conversations are never merged. */
const mayKeep = (memory, all) => mayUse("hipocampo_dedup") && !all.some(({ table }) => table === "conversations") &&
  all.every((other) => !isFact(other) || (isFact(memory) && (other.table === memory.table || !(other.extra || other.code_snippet))));

function candidates(title, memories, { labels = [], apart = "Dismiss: they differ" } = {}) {
  const decide = (label, key, action) => button(label, () => act({ ...action, seen: memories }), { "aria-keyshortcuts": key });
  const ids = memories.map(({ id }) => id), first = memories.find((memory) => mayKeep(memory, memories));
  const side = (memory, at) => {
    const others = ids.filter((id) => id !== memory.id), snippet = memory.code_snippet ?? memory.extra ?? memory.answer;
    const footer = h("div", { class: "actions" },
      others.length === 1 && mayUse("supersede_memory") &&
        decide("This supersedes the other", String(at + 1), superseding(memory, memories[1 - at])),
      mayKeep(memory, memories) && decide("Merge into this", memory === first && "M",
        { tool: "hipocampo_dedup", parameters: { merge: true, ids: [memory.id, ...others] }, doing: "Merging…", done: "Merged." }));
    return card({ ...memory, attachment: snippet && { text: snippet } },
      { body: contrasted(memory.content, memories[at ? 0 : 1].content), label: labels[at], footer, key: null });
  };
  const keepApart = keepingApart(memories), sides = memories.map(side), rest = sides.splice(SIDE_BY_SIDE);
  return h("section", { class: "stack candidates", "data-key": keyOf(memories), tabindex: -1 },
    h("div", { class: "heading" }, h("h3", {}, title), mayUse(keepApart.tool) && ids.length <= MOST_DISMISSED && decide(apart, "B", keepApart)),
    memories.some((memory) => memory.partial) &&
      notice("Only the beginnings are shown. Open the memories to see whether they differ further on."),
    h("div", { class: "compared" }, sides),
    rest.length > 0 && unfolding(`rest ${keyOf(memories)}`, {}, `${counted(rest.length, "more copy", "more copies")}, merged too`,
      () => h("div", { class: "compared" }, rest)));
}

const contested = () => pagedByOffset("contested", PAGE, async ({ offset, limit, first }) => {
  const { data, notices: said } = await call("list_contested", { offset, limit });
  const pairs = data.pairs.map(({ earlier, later: newer, likelihood }) =>
    candidates(`${percent(Math.min(likelihood, SUREST))} likely to have changed`, [earlier, newer],
      { labels: ["Earlier", "Later"], apart: "Both are true" }));
  const size = data.total > 0 ? h("p", { class: "muted small" }, `${counted(data.total, "pair")}, the likeliest first.`)
    : empty(data.waiting ? "None among those compared" : "No fact seems to have changed");
  return [[first && [notices(said), size], pairs], data.next];
});

/** Compare the memories that are still waiting, for as long as this view is open. */
async function goOnComparing(progress, list, { next, waiting }) {
  const state = h("span", { class: "working" }), show = button("Show the pairs found since", redraw, { hidden: true });
  put(progress, next && [state, show]);
  while (next) {
    put(state, `Comparing meanings: ${memoryCount(waiting)} to go.`);
    const { data } = await call("compare_memories", { before: next });
    ({ next, waiting } = data);
    // A list that the user may be reading does not change unasked.
    if ((data.found || !next) && !list.querySelector(".candidates")) return redraw();
    show.hidden &&= !data.found;
  }
  state.remove();
}

async function duplicates(above) {
  const comparison = await call("compare_memories");
  const progress = h("div", { class: "actions", role: "status" });
  const list = pagedByOffset("duplicates", PAGE, async ({ offset, limit, first }) => {
    const [{ data }] = await Promise.all([call("review_duplicates", { offset, limit }), settled(above)]);
    const shown = new Set([...above.querySelectorAll(".candidates")].map((each) => each.dataset.key));
    const groups = data.groups.filter(({ memories }) => memories.length > 2 || !shown.has(keyOf(memories))).map(({ same_text, size, memories }) =>
      candidates(same_text ? `The same text, ${size.toLocaleString()} times` : "A duplicate, a correction, or two facts?", memories));
    const none = first && !groups.length && !data.more && !comparison.data.next &&
      empty(comparison.data.waiting ? "No duplicates among those compared" : "No duplicates");
    return [[groups, none], data.more];
  });
  list.loading.then(() => goOnComparing(progress, list, comparison.data))
    .catch((error) => error instanceof Abandoned || put(progress, h("span", { class: "failure" }, problem(error))));
  return [notices(comparison.notices), progress, list];
}

function onshortcut({ currentTarget: view, detail: key }) {
  const current = document.activeElement.closest(".candidates"), step = { j: 1, k: -1 }[key.toLowerCase()];
  if (step) {
    // Past the last pair of a list, the key brings that list's next page.
    const stops = [...view.querySelectorAll(step > 0 ? ".candidates, button.more" : ".candidates")];
    const next = current ? stops[stops.indexOf(current) + step] : stops[0];
    if (next?.matches("button")) next.click();
    else if (next) moveTo(next);
  } else if (current && !current.querySelector("[aria-busy]")) {
    [...current.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key.toUpperCase())?.click();
  }
}

export function reviewView() {
  const changed = h("section", { class: "stack", id: "contested" },
    offers("list_contested") && [h("h2", {}, "Facts that may have changed"), contested()]);
  return h("div", { class: "view", "data-shortcuts": true, onshortcut },
    heading("Review"),
    h("p", { class: "muted small keys" }, KEYS.map(([key, meaning]) => h("span", {}, h("kbd", {}, key), ` ${meaning}`))),
    offers("list_sync_questions") && h("section", { class: "stack", id: "synced" }, syncQuestions()),
    changed,
    offers("review_duplicates") && h("section", { class: "stack", id: "duplicates" }, h("h2", {}, "Duplicates"), later(() => duplicates(changed))));
}
