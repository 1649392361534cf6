// The projects, and the briefing with which an agent starts in each.

import { ask, dialogButton } from "../actions.js";
import { call, mayUse, offers, store } from "../api.js";
import { day } from "../dates.js";
import { button, empty, field, h, heading, notices, select } from "../dom.js";
import { address, pagedByOffset } from "../place.js";
import { counted, memoryCount } from "../words.js";

const PAGE = 25;

const rename = (project) => ({
  title: "Rename the project",
  body: field("New name", h("input", { name: "to", value: project, required: true })),
  verb: "Rename", doing: "Renaming…", done: "Renamed.", tool: "rename_project", parameters: ({ to }) => to !== project && { project, to },
});

function merge(project, size) {
  const others = store.projects.map(({ name }) => name).filter((name) => name !== project).sort();
  const into = select("into", [["", "Choose a project"], ...others]);
  into.required = true;
  ask({
    title: "Merge the project",
    body: [h("p", { class: "text" }, `The ${memoryCount(size)} of “${project}” move to the other, and so does all that its folders capture from now on.`), field("Into", into)],
    verb: "Merge", doing: "Merging…", done: ({ moved }) => `Moved ${memoryCount(moved)}.`,
    tool: "merge_projects", parameters: (values) => ({ project, ...values }),
  });
}

const projectCard = ({ name, memories, conversations, last, remotes, folders }) =>
  h("article", { class: "card", "data-key": `project ${name}` },
    h("h2", { class: "text" }, name),
    h("div", { class: "meta" },
      h("a", { href: address("timeline", { project: name }) }, counted(memories, "note")),
      conversations > 0 && h("a", { href: address("conversations", { project: name }) }, counted(conversations, "exchange")),
      last && h("span", {}, `last on ${day(last)}`)),
    [...remotes, ...folders].slice(0, 4).map((each) => h("p", { class: "muted small text" }, each)),
    h("div", { class: "actions" },
      offers("preload_context") && h("a", { class: "button", href: address("projects", { briefing: name }) }, "Briefing"),
      mayUse("rename_project") && dialogButton("Rename", `rename ${name}.`, () => rename(name)),
      mayUse("merge_projects") && store.projects.length > 1 && button("Merge…", () => merge(name, memories + conversations))));

async function briefingView(project) {
  const { data, notices: said } = await call(offers("show_briefing") ? "show_briefing" : "preload_context", { project });
  return [
    heading(`Briefing for ${project}`),
    h("p", { class: "muted" }, `An agent that ${data.automatic ? "starts a session in" : "asks for a briefing on"} this project `,
      `is given exactly these ${counted(data.context.length, "character")}.`),
    notices(said),
    h("pre", { class: "panel", id: "briefing" }, data.context),
  ];
}

export const projectsView = ({ briefing }) => (briefing ? briefingView(briefing) : [
  heading("Projects"),
  pagedByOffset("projects", PAGE, async ({ offset, limit, first }) => {
    const { data } = await call("list_projects", { offset, limit });
    if (first && !data.projects.length) return [[empty("No projects yet", "A project appears once something is saved or captured in it.")]];
    return [data.projects.map(projectCard), data.next_offset];
  }),
]);
