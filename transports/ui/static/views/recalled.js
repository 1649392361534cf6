// For each recent prompt, what was added to the agent's context, or why nothing was.

import { act } from "../actions.js";
import { call, mayUse, offers } from "../api.js";
import { card, memoryLink, tag } from "../cards.js";
import { instant } from "../dates.js";
import { button, empty, h, heading, prose } from "../dom.js";
import { paged } from "../place.js";
import { pauseNotice } from "./conversations.js";

function injected(recall, { id, quotation, happened_at, score, later, not_useful }) {
  const feedback = mayUse("hipocampo_recall_feedback") && button(not_useful ? "Allow it again" : "Not useful", () => act({
    tool: "hipocampo_recall_feedback", parameters: { recall, id, useful: not_useful }, doing: "Saving…",
    done: not_useful ? "It may be recalled again." : "It will not be recalled for prompts like this one.",
  }));
  return card({ id, happened_at, score: later ? null : score, content: quotation }, {
    key: `recalled ${recall} ${id}`, label: later && "Said later",
    footer: h("div", { class: "actions" }, feedback, tag(not_useful && "marked as not useful", "warning")),
  });
}

const entry = ({ id, at, client, project, kind, prompt, reason, memories, nearest }) =>
  h("section", { class: "panel stack", "data-key": `recall ${id}` },
    h("div", { class: "meta" }, h("strong", {}, client), h("span", {}, instant(at)), tag(project, "project"),
      tag(kind === "failure" && "a failed command", "warning")),
    h("p", { class: "text prompt" }, prompt),
    memories.map((memory) => injected(id, memory)),
    !memories.length && h("p", { class: "muted small" }, h("strong", {}, "Nothing was recalled. "), prose(reason),
      nearest && [" The nearest was ", memoryLink(nearest.id), `, with a score of ${Math.floor(nearest.score)}.`]));

export const recalledView = async () => [
  heading("Recalled"),
  h("p", { class: "muted" }, "What Hipocampo added to each recent prompt, or why it stayed silent."),
  offers("capture_status") && pauseNotice((await call("capture_status")).data),
  paged("recalls", async (before) => {
    const { data } = await call("hipocampo_recalls", { before });
    if (before || data.recalls.length) return [data.recalls.map(entry), data.next];
    return [[empty("No prompts yet", "After `hipocampo connect CLIENT --auto`, each prompt appears here.")]];
  }),
];
