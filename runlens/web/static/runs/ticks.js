// The ticked runs, which the URL holds, and where they lead.

import { element } from "runlens/dom.js";
import { counted } from "runlens/elements.js";
import { change, currentRoute, route } from "runlens/routes.js";

export const picked = (state) => (state.runs ?? "").split(",").filter(Boolean);

// A box that ticks these runs, or unticks them.
export function tickBox(ids, label, state) {
  const ticked = new Set(picked(state));
  const onchange = ({ currentTarget }) => {
    const others = picked(currentRoute().state).filter((id) => !ids.includes(id));
    change({ runs: [...others, ...(currentTarget.checked ? ids : [])].join(",") }, { replace: true });
  };
  const checked = ids.every((id) => ticked.has(id));
  const some = !checked && ids.some((id) => ticked.has(id));
  return element("input", { type: "checkbox", checked: checked && "", "data-some": some && "", "aria-label": label, onchange });
}

export function tickActions(state) {
  const { length } = picked(state);
  if (!length) return null;
  const runs = counted(length, "run");
  const link = (page, text) => element("a", { class: "button runs-main", href: route(page, { runs: state.runs }), "data-key": page }, text);
  const untick = element("button", { type: "button", onclick: () => change({ runs: "" }, { replace: true }) }, "Untick");
  return element("span", { class: "runs-actions", "data-key": "ticked" }, length > 1 && link("compare", `Compare ${runs}`), link("curves", `Curves of ${runs}`), untick);
}
