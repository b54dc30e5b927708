// The labels that a document can take, and what they mean.

import { desk } from "./desk.js";
import { h } from "./dom.js";
import { explanations, settings } from "./server.js";
import { isMultinuclear } from "./tree.js";

export const kindOf = (node) => isMultinuclear(node) ? "multinuc" : "rst";

/** `{ label, kind }` for each that is declared or in use. A file's own inventory comes before the model's. */
export function inventory() {
  const used = desk.tree.relations.map((node) => [node.label, kindOf(node)]);
  const pairs = new Map([...desk.tree.state.inventory, ...used].map((pair) => [`${pair}`, pair]));
  return [...pairs.keys()].sort().map((key) => ({ label: pairs.get(key)[0], kind: pairs.get(key)[1] }));
}

const entry = (table, label) => Object.hasOwn(table, label.toLowerCase()) ? table[label.toLowerCase()] : null;

export function meaning(label) {
  const finer = Object.keys(explanations).filter((name) => name.startsWith(`${label}-`));
  const asClass = finer.length && `The class of ${finer.join(", ")}.`;
  return entry(explanations, label)?.meaning || entry(settings.descriptions, label) || asClass || "";
}

export function example(label) {
  const halves = entry(explanations, label)?.example;
  return halves && h("p.example", {}, halves.map(([role, text]) => [h(`span.role-${role}`, {}, text), " "]));
}

/** The side that the satellite takes in the label's example. */
export const usualNuclearity = (label) => entry(explanations, label)?.example[0][0] === "S" ? "SN" : "NS";
