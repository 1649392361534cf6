// What was captured: the sessions, and the exchanges of one.

import { act, ask, preview } from "../actions.js";
import { call, mayUse } from "../api.js";
import { memoryLink, projectSelect, tag } from "../cards.js";
import { keepButton, listed, supersededChoice } from "../corrections.js";
import { instant, moment, span } from "../dates.js";
import { button, empty, field, h, heading, notice, notices, select } from "../dom.js";
import { discardDraftsOf } from "../drafts.js";
import { address, filtered, paged } from "../place.js";
import { counted } from "../words.js";

const PAGE = 25;

const sessionCard = ({ session, client, project, first, last, count, opening }) =>
  h("article", { class: "card", "data-key": `session ${client} ${session}` },
    h("div", { class: "meta" }, h("strong", {}, client), h("span", {}, span(first, last)),
      h("span", {}, counted(count, "exchange")), tag(project, "project")),
    h("a", { class: "fact text", href: address("conversations", { session }) }, opening));

function captureButton({ paused_since }) {
  const [label, tool, done] = paused_since
    ? ["Resume capture", "resume_capture", "Capture has resumed."]
    : ["Pause capture", "pause_capture", "Capture is paused."];
  return mayUse(tool) && button(label, () => act({ tool, doing: "Saving…", done }));
}

export const pauseNotice = ({ paused_since }) =>
  paused_since && notice(`Capture has been paused since ${instant(paused_since)}, so what is said meanwhile is not kept.`);

const limits = ({ excluded, retention_days }) => (excluded.length > 0 || retention_days > 0) && h("p", { class: "muted small text" },
  retention_days > 0 && `Conversations are erased after ${counted(retention_days, "day")}. `,
  excluded.length > 0 && `Nothing is captured in ${excluded.join(", ")}.`);

async function sessionsView({ project, client }) {
  const sessions = (filters, cursor) => call("list_sessions", { ...filters, cursor, limit: PAGE });
  const chosen = { project, client };
  const [{ data: capture }, opening] = await Promise.all([call("capture_status"), sessions(chosen)]);
  const list = (filters) => paged("sessions", async (cursor) => {
    const { data } = filters === chosen && !cursor ? opening : await sessions(filters, cursor);
    if (cursor || data.sessions.length) return [data.sessions.map(sessionCard), data.next];
    return [[filters.project || filters.client ? empty("No such conversation") : empty("No conversations yet",
      "`hipocampo connect CLIENT --auto` captures them from now on, and `hipocampo import` brings in the ones you have.")]];
  });
  const clients = [["", "All clients"], ...new Set([...opening.data.clients, client].filter(Boolean))];
  return [
    heading("Conversations", captureButton(capture)),
    pauseNotice(capture),
    limits(capture),
    filtered("conversations", chosen, [field("Project", projectSelect(project)), field("Client", select("client", clients, client))], list),
  ];
}

const exchangeCard = (exchange) => h("article", { class: "card exchange", "data-key": `exchange ${exchange.id}` },
  h("div", { class: "heading" },
    h("div", { class: "meta" }, memoryLink(exchange.id), h("span", {}, moment(exchange.happened_at))), keepButton(exchange)),
  h("p", { class: "text prompt" }, exchange.content),
  exchange.answer ? h("p", { class: "text" }, exchange.answer) : h("p", { class: "muted small" }, "No answer was recorded."));

function erase(session, { conversations, notes, going, derived, superseded, warnings, digest }) {
  const done = () => {
    discardDraftsOf(going.map(({ id }) => id));
    return "Erased.";
  };
  ask({
    title: "Erase this session for good?",
    body: [
      listed(`This removes ${counted(conversations, "exchange")}${notes ? ` and ${counted(notes, "note")}` : ""}, and cannot be undone:`, going),
      supersededChoice(superseded),
      listed("These notes were drawn from it, and will stay:", derived),
      notices(warnings),
    ],
    verb: "Erase", danger: true, doing: "Erasing…", done, tool: "erase_memories_of",
    parameters: (values) => ({ session, digest, superseded: "superseded" in values }),
    destination: () => "#/conversations",
  });
}

async function sessionView(session) {
  const exchanges = (cursor) => call("list_exchanges", { session, cursor, limit: PAGE });
  const opening = await exchanges(), [first] = opening.data.exchanges;
  if (!first) return [heading("Conversation"), empty("This session has no exchanges", "They may have been erased.")];
  const eraseButton = mayUse("erase_memories_of") &&
    button("Erase session…", () => preview("preview_erasure_of", { session }, (plan) => erase(session, plan)), { class: "danger" });
  return [
    heading("Conversation", eraseButton),
    h("div", { class: "meta" }, h("strong", {}, first.client), tag(first.project, "project"), h("span", {}, session)),
    paged("exchanges", async (cursor) => {
      const { data } = cursor ? await exchanges(cursor) : opening;
      return [data.exchanges.map(exchangeCard), data.next];
    }),
  ];
}

export const conversationsView = (chosen) => (chosen.session ? sessionView(chosen.session) : sessionsView(chosen));
