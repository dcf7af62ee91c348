// Shows the page that the URL names, and shows it again when its source has news.

const PAGES = {
  "": {
    load: () => source.ask("overview", {}),
    show(page, { html, timeline }) {
      update(page, fromMarkup(html));
      return drawTimeline(page.querySelector("[data-plot=timeline]"), timeline);
    },
  },
  run: {
    load: (state) => source.ask("run", state),
    show(page, { html, title, curves }) {
      const isFirst = !page.drawn;
      update(page, fromMarkup(html));
      if (isFirst) page.querySelector(".node.own")?.scrollIntoView({ block: "nearest", inline: "center" });
      return drawCurves(page.querySelector(".curves"), [{ name: title, curves }]);
    },
  },
  runs: runsPage,
  compare: comparePage,
};

function currentRoute() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { name: Object.hasOwn(PAGES, name) ? name : "", state: Object.fromEntries(new URLSearchParams(query)) };
}

let shown = null;
let turn = 0;

function enter(name) {
  const page = element("main", { id: "page", tabindex: -1 });
  const old = document.getElementById("page");
  old.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  old.replaceWith(page);
  PAGES[name].open?.(page);
  if (shown) page.focus({ preventScroll: true });
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.page === name ? "page" : null;
  return page;
}

async function showPage() {
  const { name, state } = currentRoute();
  const [own, kind] = [++turn, PAGES[name]];
  const isNew = shown?.name !== name || shown.state.run !== state.run;
  const page = isNew ? enter(name) : document.getElementById("page");
  kind.prepare?.(page, state, isNew ? null : shown.state);
  shown = { name, state };
  // The two links lead back to the view and the picks that the reader left.
  if (name === "runs") document.querySelector("[data-page=runs]").href = route("runs", state);
  if (state.runs) document.querySelector("[data-page=compare]").href = route("compare", { runs: state.runs });
  page.ariaBusy = true;
  try {
    const found = await kind.load(state);
    if (own !== turn) return;
    document.title = `${found.title} · runlens`;
    const drawing = kind.show(page, found, state);
    if (isNew) scrollTo(0, history.state?.top ?? 0);
    await drawing;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (own !== turn) return;
    if (kind.fail) kind.fail(page, error.message);
    else update(page, [element("p", { class: "card error", role: "alert" }, error.message)]);
  }
  if (own === turn) page.ariaBusy = false;
}

history.scrollRestoration = "manual"; // a page is drawn too late for the browser's own
addEventListener("scrollend", () => history.replaceState({ top: scrollY }, ""));
addEventListener("hashchange", showPage);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showPage);
source.follow(showPage, (text) => (document.getElementById("state").textContent = text));
