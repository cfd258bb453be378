// Imports a trace with the engine of Chrome's Performance panel, and prints a line of JSON for each
// event with a duration that made it into a thread's call tree.
// Usage: node import_trace.mjs NODE_MODULES TRACE

import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

/**
 * @typedef {object} TreeNode
 * @property {{name: string, ph: string, dur?: number}} entry
 * @property {TreeNode[]} children
 */

/**
 * @param {TreeNode} node
 * @param {string | null} parent
 * @param {string | null} thread
 */
function printTree({ entry, children }, parent, thread) {
  if (entry.ph === "X") {
    process.stdout.write(`${JSON.stringify({ name: entry.name, dur: entry.dur, parent, thread })}\n`);
  }
  for (const child of children) printTree(child, entry.name, thread);
}

const [modules = "", path = ""] = process.argv.slice(2);
// The engine expects a browser's DOMRect, which only its handlers for web pages use.
Object.assign(globalThis, { DOMRect: class {} });
const entryPoint = join(modules, "@paulirish/trace_engine/models/trace/trace.js");
const engine = await import(pathToFileURL(entryPoint).href);

const model = engine.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(path, "utf8")).traceEvents);
for (const { threads } of model.parsedTrace().data.Renderer.processes.values()) {
  for (const { name, tree } of threads.values()) {
    for (const root of tree?.roots ?? []) printTree(root, null, name);
  }
}
