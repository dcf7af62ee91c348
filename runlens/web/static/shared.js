// What the document and its URL hold for the scripts, and the error by which a source declines a question.

export const DATA = JSON.parse(document.getElementById("data").textContent);
export const TOKEN = new URLSearchParams(location.search).get("token"); // of a served page
export const PAGE_ROWS = 50;

// Its message is for the reader.
export class Refusal extends Error {}
