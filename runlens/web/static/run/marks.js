// A run's tags, notes and setting aside, and with `serve --edit` the controls that change them.

import { element, update } from "runlens/dom.js";
import { Refusal, TOKEN } from "runlens/shared.js";
import { source } from "runlens/source.js";
import { timeElement } from "runlens/times.js";

const FORMS = {
  tag: { opener: "Add a tag", label: "Tag" },
  note: { opener: "Add a note", label: "Note" },
  set_aside: { opener: "Set aside", label: "Reason, if any" },
};
const states = new WeakMap(); // for each region: the run, the open form, and what the server said

async function post(mark) {
  const response = await fetch(`_/mark?${new URLSearchParams({ token: TOKEN })}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(mark),
    referrerPolicy: "same-origin", // under the page's own policy, a browser may withhold the origin
  }).catch(() => null);
  if (response?.status === 413) throw new Refusal("That text is too long for a mark.");
  if (!response?.ok) throw new Refusal("Nothing was saved. Is runlens serve --edit still running at this URL?");
  const answer = await response.json();
  if (answer.error) throw new Refusal(answer.error);
  return answer.notes;
}

function alter(region, changes) {
  Object.assign(states.get(region), changes);
  draw(region);
}

async function save(region, kind, text, remove) {
  const { run, isSaving } = states.get(region);
  if (isSaving) return;
  alter(region, { isSaving: true, error: "", notes: ["Saving…"] });
  try {
    const notes = await post({ run: run.id, kind, text, remove });
    const { marks } = await source.ask("run", { run: `id:${run.id}` });
    alter(region, { isSaving: false, notes, run: { ...run, marks: marks ?? run.marks }, ...(remove ? {} : { form: null }) });
    focusOn(region, kind);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    alter(region, { isSaving: false, notes: [], error: error.message });
  }
}

const focusOn = (region, kind) => region.querySelector(`[data-key="open ${kind}"]`)?.focus();

function form(region, kind) {
  const close = () => {
    alter(region, { form: null, error: "" });
    focusOn(region, kind);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    save(region, kind, event.currentTarget.elements.text.value, false);
  };
  const onkeydown = ({ key }) => key === "Escape" && close();
  const box = { name: "text", autocomplete: "off", "aria-label": FORMS[kind].label, placeholder: FORMS[kind].label };
  return element(
    "form",
    { class: "run-row", "data-key": `form ${kind}`, onsubmit, onkeydown },
    element("input", box),
    element("button", { type: "submit" }, "Save"),
    element("button", { type: "button", onclick: close }, "Cancel"),
  );
}

function signature({ author, at, state }) {
  const older = state && ", before the run was run again";
  return element("span", { class: "quiet" }, " ", author && `${author}, `, timeElement(at), older);
}

function draw(region) {
  const { run, form: open, error, notes = [] } = states.get(region);
  const canEdit = source.can("mark");
  const own = (kind) => run.marks.own.filter((mark) => mark.kind === kind);
  const remover = (kind, value, name) => {
    const onclick = () => save(region, kind, value, true);
    return canEdit && element("button", { class: "run-remove", "aria-label": name, title: name, onclick }, "×");
  };
  const tag = (name) => {
    const isOurs = own("tag").some(({ value }) => value === name);
    return element("span", { class: "run-tag", "data-key": name }, name, isOurs && remover("tag", name, `Remove the tag ${name}`));
  };
  const note = (mark) => {
    const remove = remover("note", mark.value, `Remove the note ${mark.value}`);
    return element("p", { class: "run-note", "data-key": `note ${mark.value}` }, mark.value, signature(mark), remove);
  };
  const aside = (mark) => {
    const said = [element("strong", {}, "Set aside"), ", and so in no mean", mark.value ? `: ${mark.value}` : "."];
    return element("p", { class: "run-alert cancelled", "data-key": "aside" }, said, signature(mark));
  };
  const opener = (kind) => {
    const undoes = kind === "set_aside" && own(kind).length > 0;
    const onclick = () => {
      if (undoes) return save(region, kind, "", true);
      alter(region, { form: kind, error: "", notes: [] });
      return region.querySelector("input").focus();
    };
    return element("button", { "data-key": `open ${kind}`, onclick }, undoes ? "Count it again" : FORMS[kind].opener);
  };
  const row = [...run.marks.tags.map(tag), ...(canEdit ? Object.keys(FORMS).map(opener) : [])];
  update(region, [
    own("set_aside").map(aside),
    own("note").map(note),
    row.length > 0 && element("div", { class: "run-row", "data-key": "tags" }, row),
    open && form(region, open),
    canEdit && element("p", { class: "error", role: "alert", "data-key": "error" }, error),
    canEdit && element("p", { class: "quiet", role: "status", "data-key": "said" }, notes.join("; ")),
  ]);
}

export function showMarks(region, run) {
  if (!states.has(region)) states.set(region, {});
  alter(region, { run });
}
