// The bar plot and the latency plot.

import { instant } from "./dates.js";
import { h, svg } from "./dom.js";
import { milliseconds } from "./words.js";

const [WIDTH, HEIGHT, EDGE, LETTER] = [460, 190, 22, 8.5];

/** Each row holds a label, a value, and the value as text. */
export function barPlot(rows) {
  const most = Math.max(...rows.map(([, value]) => value), 1e-9);
  return h("table", {}, h("tbody", {}, rows.map(([label, value, text]) => h("tr", {},
    h("th", { scope: "row" }, label),
    h("td", { class: "wide" },
      h("div", { class: "track" }, h("div", { class: "bar", style: { width: `${(value / most) * 100}%` } }))),
    h("td", { class: "number" }, text)))));
}

export function latencyPlot(points) {
  const times = points.map((point) => Date.parse(point.at));
  const [first, last] = [times[0], times.at(-1)];
  const top = Math.max(...points.map((point) => point.p95_ms), 1) * 1.1;
  const left = 8 + LETTER * Math.max(...[0, top / 2, top].map((value) => milliseconds(value).length));
  const x = (at) => left + (last > first ? (times[at] - first) / (last - first) : 0.5) * (WIDTH - left - 8);
  const y = (value) => HEIGHT - EDGE - (value / top) * (HEIGHT - 2 * EDGE);
  const series = (name) => svg("g", { class: name },
    svg("polyline", { points: points.map((point, at) => `${x(at)},${y(point[`${name}_ms`])}`).join(" ") }),
    points.map((point, at) => svg("circle", { cx: x(at), cy: y(point[`${name}_ms`]), r: 2.5 },
      svg("title", {}, `${instant(point.at)}: ${name} ${milliseconds(point[`${name}_ms`])}`))),
    svg("text", { x: name === "p50" ? left : left + 40, y: 12 }, name));
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Search latency over time" },
    [0, top / 2, top].map((value) => [
      svg("line", { x1: left, x2: WIDTH, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, milliseconds(value)),
    ]),
    svg("text", { x: left, y: HEIGHT - 4 }, instant(first)),
    last > first && svg("text", { x: WIDTH, y: HEIGHT - 4, "text-anchor": "end" }, instant(last)),
    series("p95"), series("p50"));
}
