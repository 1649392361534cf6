// Shows how two texts differ, word by word.

import { h } from "./dom.js";

const MOST_EDITS = 2000; // With more, all between the common start and end counts as replaced.
const CONTEXT = 160;

/** Myers' algorithm, whose work grows with the number of edits and not with the texts' length. */
function alignMiddle(old, now) {
  // A path is kept for each diagonal: how far it reaches in `old`, and its last step.
  let paths = new Map([[1, { reach: 0 }]]);
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const longer = new Map();
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      const [left, above] = [paths.get(diagonal - 1), paths.get(diagonal + 1)];
      const inserts = !left || (above && left.reach < above.reach);
      const start = inserts ? above.reach : left.reach + 1;
      let reach = start;
      while (reach < old.length && old[reach] === now[reach - diagonal]) reach++;
      const path = { earlier: inserts ? above : left, inserts, start, reach, diagonal };
      if (reach >= old.length && reach - diagonal >= now.length) return steps(path, old, now);
      longer.set(diagonal, path);
    }
    paths = longer;
  }
  return [["del", old.join("")], ["ins", now.join("")]];
}

function steps(last, old, now) {
  const found = [];
  for (let path = last; path.earlier; path = path.earlier) {
    const { inserts, start, reach, diagonal } = path;
    found.push(["same", old.slice(start, reach).join("")]);
    found.push(inserts ? ["ins", now[start - diagonal - 1]] : ["del", old[start - 1]]);
  }
  return found.reverse();
}

/** Split two texts into runs, each marked "same", "del" or "ins". */
function align(before, after) {
  // A word takes in the space after it, so the last one needs a space to equal itself in a longer text.
  const [old, now] = [before, after].map((text) => text.replace(/\S$/, "$& ").match(/\S+\s*|\s+/g) ?? []);
  const shortest = Math.min(old.length, now.length);
  let head = 0, tail = 0;
  while (head < shortest && old[head] === now[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middle = alignMiddle(old.slice(head, old.length - tail), now.slice(head, now.length - tail));
  const ends = [old.slice(0, head), old.slice(old.length - tail)].map((words) => ["same", words.join("")]);
  const runs = [];
  for (const [kind, text] of [ends[0], ...middle, ends[1]]) {
    if (!text) continue;
    if (runs.at(-1)?.[0] === kind) runs.at(-1)[1] += text;
    else runs.push([kind, text]);
  }
  return runs;
}

const abridged = (text) =>
  (text.length > 3 * CONTEXT ? `${text.slice(0, CONTEXT)} […] ${text.slice(-CONTEXT)}` : text);

/** Merge both texts, with deletions and insertions marked. */
export const differences = (before, after) =>
  align(before, after).map(([kind, text]) => (kind === "same" ? abridged(text) : h(kind, {}, text)));

/** Show `text`, and mark the words that `other` lacks. */
export const contrasted = (text, other) => align(other, text)
  .map(([kind, words]) => (kind === "same" ? abridged(words) : kind === "ins" && h("mark", {}, words)));
