// Shows how a memory changed, between two of its versions or since the user saw it.

import { request } from "./api.js";
import { card, memoryLink } from "./cards.js";
import { moment } from "./dates.js";
import { differences } from "./diff.js";
import { h } from "./dom.js";
import { CATEGORIES, FIELDS, STATUSES, named, shortId } from "./words.js";

const DETAILS = {
  status: (status) => STATUSES[status],
  memory_type: String,
  project: (name) => name,
  session_id: (name) => name,
  code: String,
  categories: (names) => names.map((name) => named(CATEGORIES, name)).join(", "),
  pinned: (pinned) => (pinned ? "yes" : "no"),
  happened_at: moment,
  merged: (ids) => ids.map(shortId).join(", "),
  distinct_from: (ids) => ids.map(shortId).join(", "),
};

export function changesBetween(before, now) {
  const texts = [...new Set([...now.texts, ...before.texts])].filter((name) => before[name] !== now[name]);
  const details = Object.entries(DETAILS).map(([name, show]) => [name, show(before[name]), show(now[name])]);
  return [
    texts.map((name) =>
      h(name === "content" ? "p" : "pre", { class: "text" }, differences(before[name] ?? "", now[name] ?? ""))),
    details.map(([name, was, is]) => was !== is &&
      h("p", { class: "small" }, `${FIELDS[name]}: `, h("del", {}, was || "none"), " ", h("ins", {}, is || "none"))),
  ];
}

const current = (id) => request("get_hipocampo", { id, format: "json" }).then(({ data }) => data, (error) => {
  if (!error.refused) throw error;
  return null;
});

/** Those of the seen memories that have changed, each as it is now, or with a `now` of null if it was erased. */
export async function changedSince(seen) {
  const found = await Promise.all(seen.map(async ({ id, version }) => ({ id, version, now: await current(id) })));
  return found.filter(({ version, now }) => now?.version !== version);
}

export function changeCard({ id, version, now }) {
  if (!now) return h("p", { class: "notice" }, `Memory ${shortId(id)} has been erased.`);
  const before = now.history.find((each) => each.version === version) ?? now;
  const successor = now.status === "retired" && now.chain.find((each) => each.id === now.replaced_by);
  return h("article", { class: "card conflict" },
    h("div", { class: "meta" }, h("strong", {}, "It now says"), memoryLink(id), h("span", {}, moment(now.changed_at))),
    h("p", { class: "text" }, now.content),
    h("div", { class: "meta" }, h("strong", {}, "What changed")),
    changesBetween(before, now),
    successor && card(successor, { label: "Superseded by", key: null }));
}
