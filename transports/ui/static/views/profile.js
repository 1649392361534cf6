// What is known of the user, by category.

import { dialogButton } from "../actions.js";
import { call, mayUse } from "../api.js";
import { addressOf, tag } from "../cards.js";
import { day } from "../dates.js";
import { area, field, h, heading } from "../dom.js";
import { pagedByOffset } from "../place.js";
import { CATEGORIES, named } from "../words.js";

const PAGE = 8;

const listFacts = async (more) =>
  (await call("list_profile", { categories: Object.keys(CATEGORIES), ...more })).data.categories;

const factLink = (fact, key) => h("a", { class: "fact text", href: addressOf(fact.id), "data-key": key },
  fact.content, fact.partial && "…", fact.contested && [" ", tag(`${day(fact.happened_at)}, may be outdated`, "warning")]);

function category([name, opening]) {
  const facts = pagedByOffset(`category ${name}`, PAGE, async ({ offset, limit, first }) => {
    const { count, memories } = first ? opening : (await listFacts({ only: name, offset, limit }))[name];
    const links = memories.map((fact) => factLink(fact, `${name} ${fact.id}`));
    return [count ? links : [h("p", { class: "muted" }, "Nothing yet.")], offset + limit < count];
  });
  return (name || opening.count > 0) && h("section", { class: "panel stack" }, h("h2", {}, named(CATEGORIES, name) || "Other"), facts);
}

const addFact = () => ({
  title: "Add a fact",
  body: field("One fact about you", area("summary", "", 3, { required: true })),
  verb: "Save", doing: "Saving…", tool: "profile_hipocampo", parameters: (values) => values,
  done: ({ categories }) => `Saved under ${categories.map((name) => named(CATEGORIES, name)).join(", ") || "Other"}.`,
});

export const profileView = async () => [
  heading("Profile", mayUse("profile_hipocampo") && dialogButton("Add a fact", "new fact", addFact)),
  h("div", { class: "tiles" }, Object.entries(await listFacts({ limit: PAGE })).map(category)),
];
