// Health, how searches have gone, and the plugins in use.

import { act } from "../actions.js";
import { call, mayUse, store } from "../api.js";
import { tag } from "../cards.js";
import { day } from "../dates.js";
import { Abandoned, button, empty, h, heading, later, notices, problem, prose, put, redraw } from "../dom.js";
import { barPlot, latencyPlot } from "../plots.js";
import { watchDatabase } from "../waiting.js";
import { counted, milliseconds, percent } from "../words.js";

const panel = (title, ...content) => h("section", { class: "panel stack" }, h("h2", {}, title), content);

function repaired({ mended, remaining }) {
  if (!mended.length && !remaining.length) return "No fault was found in what was checked.";
  return [
    mended.length > 0 && `Mended: ${mended.map(({ name }) => name).join(", ")}.`,
    remaining.length > 0 && `${counted(remaining.length, "fault remains", "faults remain")}.`,
    ...remaining.map(({ name, failure }) => failure && `The repair of ${name} failed: ${failure}`),
  ].filter(Boolean).join(" ");
}

const finding = ({ name, status, detail, remedy }) => h("div", { class: "finding" },
  h("span", {}, tag(status, status)), h("strong", {}, name),
  h("div", { class: "text" }, prose(detail), status !== "ok" && h("div", { class: "muted" }, prose(remedy))));

/** The checks that read every memory take seconds in a large store, so they follow the quick ones. */
function findingsOf(quick, down) {
  const list = h("div", {}, quick.map(finding), !down && h("p", { class: "working muted" }, "Checking every memory against its indexes…"));
  if (!down) {
    call("hipocampo_health").then(({ data }) => put(list, data.findings.map(finding)),
      (error) => error instanceof Abandoned || put(list, quick.map(finding), h("p", { class: "failure" }, problem(error))));
  }
  return list;
}

async function health(described) {
  const { data: { findings }, notices: said } = await call("check_server");
  const down = findings.some(({ name, status }) => name === "database" && status === "error");
  if (down) watchDatabase();
  else await described;
  const repair = !down && mayUse("hipocampo_auto_repair") &&
    button("Repair", () => act({ tool: "hipocampo_auto_repair", doing: "Repairing…", done: repaired }));
  return [
    h("div", { class: "heading" }, h("h2", {}, "Health"),
      h("div", { class: "actions", "data-key": "health" }, repair, button("Check again", redraw))),
    notices(said), findingsOf(findings, down),
  ];
}

async function statistics(described) {
  const [{ data: { memories, searches } }] = await Promise.all([call("hipocampo_stats"), described]);
  const figures = [
    ["memories", memories.live.toLocaleString()], ["projects", memories.projects.toLocaleString()],
    // Only the latest searches are logged, so their count means nothing without its start.
    [searches.since ? `searches logged since ${day(searches.since)}` : "searches", searches.count.toLocaleString()],
    ...(searches.count ? [["median search", milliseconds(searches.p50_ms)], ["no good match", percent(searches.no_good_match)]] : []),
  ];
  return [
    h("div", { class: "figures" }, figures.map(([name, value]) =>
      h("div", { class: "panel" }, h("strong", {}, value), h("span", { class: "muted" }, name)))),
    !searches.count && empty("No searches yet", "Plots appear once your agent has searched."),
    searches.count > 0 && h("div", { class: "tiles" },
      panel(`Latency by ${searches.bucket}`, latencyPlot(searches.timeline)),
      panel("Where searches stop", barPlot(searches.stops.map(({ phase, share }) => [phase, share, percent(share)]))),
      panel("Median time by phase",
        barPlot(searches.phases.map(({ phase, p50_ms }) => [phase, p50_ms, milliseconds(p50_ms)])))),
  ];
}

const plugins = () => store.plugins && h("details", { class: "panel" }, h("summary", {}, "Plugins in use"), h("dl", {},
  Object.entries(store.plugins).map(([name, offers]) => [h("dt", {}, name), h("dd", {}, offers.join(", "))])));

export const statusView = (chosen, described) => [
  heading("Status"),
  later(() => statistics(described)),
  later(() => health(described), { class: "panel stack", id: "health" }),
  later(() => described.then(plugins, () => null)),
];
