// The picture of one search: each phase, its time, and the confidence against the gates.

import { h, prose } from "./dom.js";
import { milliseconds } from "./words.js";

const OUTCOMES = { gated: "skipped", unavailable: "down", failed: "failed" };

export function pipelinePicture({ pipeline, confidence, explain: steps }) {
  const gates = [...new Set(steps.map((step) => step.run_below).filter((gate) => gate !== null && gate <= 100))];
  const marks = () => gates.map((gate) => h("i", { class: "gate", style: { left: `${gate}%` } }));
  const total = steps.reduce((sum, step) => sum + step.milliseconds, 0);
  const row = (step) => h("tr", { class: step.status },
    h("th", { scope: "row" }, step.phase),
    h("td", { class: "wide" },
      h("div", { class: "track" }, h("div", { class: "bar", style: { width: `${step.confidence}%` } }), marks())),
    h("td", { class: "number" }, step.status === "ran" ? Math.floor(step.confidence) : ""),
    h("td", { class: "number" }, OUTCOMES[step.status] ?? milliseconds(step.milliseconds)));
  const scale = h("div", { class: "scale" },
    gates.map((gate) => h("span", { style: { left: `${gate}%` } }, Math.round(gate))));
  return h("figure", { class: "panel pipeline" },
    h("figcaption", {}, h("strong", {}, pipeline),
      h("span", { class: "muted" }, `confidence ${Math.floor(confidence)} in ${milliseconds(total)}`)),
    h("table", {},
      h("thead", {}, h("tr", {},
        h("th", { scope: "col" }, "Phase"),
        h("th", { scope: "col", "aria-label": "Confidence against the gates" }, scale),
        h("th", { scope: "col", class: "number" }, "Conf."),
        h("th", { scope: "col", class: "number" }, "Time"))),
      h("tbody", {}, steps.map(row))),
    h("dl", { class: "muted" },
      steps.map((step) => step.reason && [h("dt", {}, step.phase), h("dd", {}, prose(step.reason))])));
}
