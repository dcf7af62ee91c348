// plotly.js, which is megabytes of script, and so is only run once a plot needs it.

import { unzipped } from "runlens/base64.js";
import { DATA, Refusal } from "runlens/shared.js";

let loading = null;

// A report holds the library as base64 of gzip, in an element that the browser does not run.
async function unpacked() {
  const script = unzipped(document.getElementById("packed-plotting").textContent);
  const response = new Response(script, { headers: { "Content-Type": "text/javascript; charset=utf-8" } });
  return URL.createObjectURL(await response.blob());
}

async function load() {
  const script = document.createElement("script");
  script.nonce = document.querySelector("script[type=importmap]").nonce;
  script.src = DATA.plots_at ?? (await unpacked());
  await new Promise((loaded, failed) => {
    script.addEventListener("load", loaded);
    script.addEventListener("error", () => {
      loading = null; // the next plot tries again
      script.remove();
      failed(new Refusal("The plots could not be loaded. Is runlens serve still running?"));
    });
    document.head.append(script);
  });
  return window.Plotly;
}

// Resolves to Plotly.
export function loadPlotly() {
  return (loading ??= load());
}
