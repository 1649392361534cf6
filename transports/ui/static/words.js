// Names for people, and the rewording of replies that were written for agents.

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

// An argument with its value, a tool's name, or the list of fields that an update reports.
const FOR_AGENTS = /\w=[\w["]|\bhipocampo_\w|\w_hipocampo\b|^Changed: /;

const isForAgents = (text) => FOR_AGENTS.test(text.replace(/`[^`]*`/g, ""));

function reworded(sentence) {
  const [, name, rest] = sentence.match(/^(\w+): (.*)$/s) ?? [];
  const titled = Object.hasOwn(FIELDS, name) ? `${FIELDS[name]}${/^[a-z]/.test(rest) ? "" : ":"} ${rest}` : sentence;
  return titled.replace(/\b[a-z]+_[a-z]+\b/g, (word) => named({ ...FIELDS, ...CATEGORIES }, word));
}

/**
 * A notice or an error without the sentences that tell an agent what to send. It may end up empty.
 * Lines after the first quote memories, and stay as they are.
 */
export function forPeople(text) {
  const [first, ...quoted] = text.replace(/ ?\(operation=\d+\)/g, "").replace(/\bid=(?=\w)/g, "id ").split("\n");
  const sentences = first.split(/(?<=\.) (?=[A-Z`a-z])/).filter((sentence) => !isForAgents(sentence));
  return sentences.length ? [sentences.map(reworded).join(" "), ...quoted].join("\n") : "";
}

export const counted = (number, one, many = `${one}s`) =>
  `${number.toLocaleString()} ${number === 1 ? one : many}`;

export const memoryCount = (number) => counted(number, "memory", "memories");

export const milliseconds = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;

export const percent = (share) => `${Math.round(share * 100)}%`;
