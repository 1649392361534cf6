// Names for people, and the rewording of replies that were written for agents.

import { day } from "./dates.js";

export const FIELDS = {
  content: "Text", summary: "Text", code_snippet: "Code snippet", extra: "Further detail", answer: "Answer",
  memory_type: "Type", project: "Project", categories: "Categories", code: "Code", session_id: "Session",
  happened_at: "Date", pinned: "Pinned", status: "Status", merged: "Merged into it",
  distinct_from: "Holds beside", created_after: "From", created_before: "Until", as_of: "As of", to: "New name",
};

export const CATEGORIES = {
  personal_info: "Personal", relationships: "Relationships", preferences: "Preferences", habits: "Habits",
  goals: "Goals", knowledge: "Knowledge", opinions: "Opinions", work_life: "Work",
  activities: "Activities", experiences: "Experiences",
};

export const STATUSES = { live: "current", retired: "superseded", merged: "merged", deleted: "deleted" };

/** Look up a name that may come from stored text, such as "constructor". */
export const named = (names, name) => (Object.hasOwn(names, name) ? names[name] : name);

/** The stored name of a category, which the user may give by its title. */
export const categoryName = (typed) =>
  Object.keys(CATEGORIES).find((name) => CATEGORIES[name].toLowerCase() === typed.toLowerCase()) ?? typed;

export const listOf = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);

/** How the page writes an id. The start of a UUID stands for it, once it has eight characters and a letter. */
export function shortId(id) {
  const text = String(id);
  return `#${text.length === 36 ? text.slice(0, Math.max(8, text.search(/[a-f]/) + 1)) : text}`;
}

/** A day that the server wrote in ISO form, as the page writes days. */
export const isoDay = (text) => (Date.parse(text) ? day(`${text}T00:00:00Z`) : text);

// An argument with its value, a tool's name, or a report of the very change that the user asked for.
const FOR_AGENTS = /\w=[\w["]|\bhipocampo_\w|\w_hipocampo\b|^(Changed:|Retired memory|It holds beside) /;
const IDS = /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<=\b[Mm]emory |The text of |of the two: )\d+\b/g;
const DAYS = /(?<=\(|is from )\d{4}-\d\d-\d\d\b/g;

const isForAgents = (text) => FOR_AGENTS.test(text.replace(/`[^`]*`/g, ""));

function reworded(sentence) {
  const [, name, rest] = sentence.match(/^(\w+): (.*)$/s) ?? [];
  const titled = Object.hasOwn(FIELDS, name) ? `${FIELDS[name]}${/^[a-z]/.test(rest) ? "" : ":"} ${rest}` : sentence;
  return titled.replace(IDS, shortId).replace(DAYS, isoDay)
    .replace(/\b[a-z]+_[a-z]+\b/g, (word) => named({ ...FIELDS, ...CATEGORIES }, word));
}

/**
 * A notice or an error without the sentences that tell an agent what to send. It may end up empty.
 * Lines after the first quote memories, so only the id that opens them is changed.
 */
export function forPeople(text) {
  const [first, ...lines] = text.split("\n");
  const sentences = first.replace(/ ?\(operation=\d+\)/g, "").replace(/\bid=(?=\w)/g, "id ")
    .split(/(?<=\.) (?=[A-Z`a-z])/).filter((sentence) => !isForAgents(sentence));
  const quoted = lines.map((line) => line.replace(/^[- ]*id=([\w-]+)/, (_, id) => shortId(id)));
  return sentences.length ? [sentences.map(reworded).join(" "), ...quoted].join("\n") : "";
}

export const counted = (number, one, many = `${one}s`) =>
  `${number.toLocaleString()} ${number === 1 ? one : many}`;

export const memoryCount = (number) => counted(number, "memory", "memories");

export const milliseconds = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

export const percent = (share) => `${Math.round(share * 100)}%`;
