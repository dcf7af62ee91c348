// The card in the middle of the page: what is listed and where it leads, the table, and its notes.

import { element } from "runlens/dom.js";
import { count, counted, notesOf, quoteKey } from "runlens/elements.js";
import { route, routeWith } from "runlens/routes.js";
import { groupName, groupsTable } from "runlens/runs/groups.js";
import { runsTable } from "runlens/runs/table.js";
import { tickActions } from "runlens/runs/ticks.js";
import { PAGE_ROWS } from "runlens/shared.js";
import { source } from "runlens/source.js";

const button = (text, href, more) => element("a", { class: "button", href, "data-key": text, ...more }, text);
const quiet = (...content) => element("span", { class: "quiet" }, content);

function aboutRuns({ total, group, sweeps }, state) {
  const back = element("a", { href: routeWith({ group: "", page: "" }) }, "← All groups");
  const sweepsLink = (text, setting) => element("a", { href: routeWith({ sweeps: setting, page: "" }) }, text);
  return [
    group && back,
    element("strong", {}, counted(total, "run")),
    group && quiet(`with ${groupName(Object.entries(group))}`),
    sweeps > 0 && quiet(sweepsLink(`Show ${counted(sweeps, "sweep")} too`, "on")),
    state.sweeps && !group && quiet(sweepsLink("Hide sweeps", "")),
  ];
}

function aboutGroups({ rows, total }, state) {
  const how = [state.by && `by ${state.by.replaceAll(",", ", ")}`, state.over && "over seeds"].filter(Boolean).join(", ");
  return [
    element("strong", {}, `${rows.length < total ? `The first ${rows.length} of ` : ""}${counted(total, "group")}`),
    quiet(`${how}; mean ± std. `, element("a", { href: routeWith({ by: "", over: "", order: "", group: "" }) }, "Ungroup")),
  ];
}

function pager(found, state) {
  const page = found.page ?? Math.max(parseInt(state.page) || 1, 1);
  const first = (page - 1) * PAGE_ROWS;
  const step = (text, to, exists) => button(text, exists && routeWith({ page: to > 1 && to }), { "aria-disabled": !exists && "true" });
  return found.total > PAGE_ROWS && element(
    "span",
    { class: "runs-actions", "data-key": "pager" },
    quiet(`${count(first + 1)} to ${count(first + found.rows.length)}`),
    step("Previous", page - 1, page > 1),
    step("Next", page + 1, first + PAGE_ROWS < found.total),
  );
}

function emptiness({ sweeps }, state) {
  if (sweeps) return element("p", { class: "runs-empty" }, "Only sweeps pass this filter.");
  if (!state.filter) return element("p", { class: "runs-empty" }, "The index has no runs yet. runlens sync FOLDER adds them.");
  return element("p", { class: "runs-empty" }, "No run passes this filter. ", element("a", { href: routeWith({ filter: "", page: "" }) }, "Show all runs"));
}

export function results(found, state) {
  const isGrouped = !found.ids;
  const { filter, by, over } = state;
  const columns = isGrouped ? "" : found.columns.map(quoteKey).join(",");
  const ticked = !isGrouped && tickActions(state);
  const curves = found.total > 0 && !found.group && button("Curves", route("curves", isGrouped ? { filter, by, over } : { filter }));
  const download = button("Download CSV", source.csv({ ...state, columns }), { download: "runs.csv" });
  const table = found.rows.length ? (isGrouped ? groupsTable : runsTable)(found, state) : emptiness(found, state);
  const notes = notesOf(found.notes);
  return [
    element(
      "div",
      { class: "runs-bar", "data-key": "head" },
      element("span", { class: "runs-about" }, (isGrouped ? aboutGroups : aboutRuns)(found, state)),
      ticked || curves,
      download,
    ),
    element("div", { class: "runs-scroll", "data-key": "table", tabindex: 0, role: "group", "aria-label": isGrouped ? "Groups" : "Runs" }, table),
    element("div", { class: "runs-bar runs-foot", "data-key": "foot" }, element("div", { class: "runs-notes" }, notes), !isGrouped && pager(found, state)),
  ];
}
