// Parses the diagram on stdin with Mermaid, and prints its node labels and its number of edges.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(`${process.argv[2]}/`);
const { window } = new (require("jsdom").JSDOM)("<body></body>");
Object.assign(globalThis, { window, document: window.document });
const { default: mermaid } = await import(pathToFileURL(require.resolve("mermaid")));

const text = readFileSync(0, "utf8");
await mermaid.parse(text);
const { db } = await mermaid.mermaidAPI.getDiagramFromText(text);
const decoded = (label) => label.replace(/ﬂ°°(\d+)¶ß/g, (_, code) => String.fromCodePoint(code));
const labels = [...db.getVertices().values()].map((node) => node.text.split(/<br\/?>/).map(decoded));
console.log(JSON.stringify({ labels, edges: db.getEdges().length }));
