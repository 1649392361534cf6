// What a sync has left for the user to decide: concurrent changes, and a team's pins.

import { act } from "./actions.js";
import { call, mayUse } from "./api.js";
import { card } from "./cards.js";
import { contrasted } from "./diff.js";
import { button, h, notice } from "./dom.js";
import { pagedByOffset } from "./place.js";

const PAGE = 8;
const TOOL = "decide_sync_question";
const DONE = { keep: "Kept.", both: "Both are kept.", delete: "Deleted.", pin: "Pinned.", "no-pin": "Left unpinned." };
const ALONE = { delete: [["keep", "Keep it"], ["delete", "Delete it"]], pin: [["pin", "Pin it"], ["no-pin", "Do not pin it"]] };

function question({ kind, title, differences, memories }) {
  const decide = (memory, choice, label, key) => mayUse(TOOL) && button(label, () => act({
    tool: TOOL, parameters: { id: memory.id, choice, other: memories.find((each) => each !== memory)?.id },
    seen: memories, doing: "Saving…", done: DONE[choice],
  }), { "aria-keyshortcuts": key });
  const side = (memory, at) => {
    const other = memories[1 - at], snippet = memory.code_snippet ?? memory.extra ?? memory.answer;
    const footer = h("div", { class: "actions" }, other
      ? decide(memory, "keep", "This supersedes the other", String(at + 1))
      : ALONE[kind].map(([choice, label], place) => decide(memory, choice, label, String(place + 1))));
    return card({ ...memory, attachment: snippet && { text: snippet } },
      { body: other && contrasted(memory.content, other.content), footer, key: null });
  };
  return h("section", { class: "stack candidates", "data-key": `synced ${kind} ${memories.map(({ id }) => id).join(" ")}`, tabindex: -1 },
    h("div", { class: "heading" }, h("h3", {}, title), kind === "edit" && decide(memories[0], "both", "Both are true", "B")),
    differences.length > 0 && h("p", { class: "muted small" }, `They differ in: ${differences.join(", ").replaceAll("_", " ")}.`),
    memories.some((memory) => memory.partial) && notice("Only the beginning is shown. Open the memory to read the rest."),
    h("div", { class: "compared" }, memories.map(side)));
}

/** It is empty, heading and all, unless something waits. */
export const syncQuestions = () => pagedByOffset("synced", PAGE, async ({ offset, limit, first }) => {
  const { data } = await call("list_sync_questions", { offset, limit });
  return [[first && data.total > 0 && h("h2", {}, "From other machines"), data.questions.map(question)], data.next];
});
