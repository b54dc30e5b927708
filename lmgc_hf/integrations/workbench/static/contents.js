// A document's main parts, and a search of its words, labels and signals.

import { desk, on, select } from "./desk.js";
import { byId, count, fill, h, numbers } from "./dom.js";
import { parts } from "./tree.js";
import { chip, relationOfRow } from "./tree_pane.js";

const MOST_PARTS = 12;
const MOST_FOUND = 200;
const find = byId("find");

function entry(node, relation) {
  const onclick = () => {
    select(node);
    if (!byId("tree").clientWidth) document.querySelector("[data-tab=tree]").click();
  };
  const words = h("span.words", { dir: "auto" }, desk.tree.gist(relation === node ? node.dependent : node));
  const label = relation && h("span", { class: chip(relation).className }, [...chip(relation).children]);
  return h("button.entry", { onclick }, h("small", {}, numbers(node)), label, words);
}

const group = (title, entries) => entries.length > 0 && [h("h3", {}, title), entries];

function contents(tree) {
  const headings = tree.leaves.filter((leaf) => tree.blocks.get(tree.edus[leaf.start].start) === "heading");
  return [
    group("Headings", headings.map((leaf) => entry(leaf))),
    group("Main parts", parts(tree.roots, MOST_PARTS).map((node) => entry(node, relationOfRow(node)))),
  ];
}

function found(tree, query) {
  const has = (text) => text.toLowerCase().replace(/\s+/g, " ").includes(query);
  const signalled = (signal) => has(signal.subtype) || signal.spans.some((span) => has(span.text));
  const relations = tree.relations.filter((node) => has(node.label) || node.signals.some(signalled));
  const edus = tree.leaves.filter((leaf) => has(tree.text(leaf)));
  const listed = (nodes, noun, toEntry) => {
    const title = count(nodes.length, noun) + (nodes.length > MOST_FOUND ? `, the first ${MOST_FOUND}` : "");
    return group(title, nodes.slice(0, MOST_FOUND).map(toEntry));
  };
  if (!relations.length && !edus.length) return h("p.hint", {}, "No EDU, label or signal has that.");
  return [
    listed(relations, "relation", (node) => entry(node, node)),
    listed(edus, "EDU", (leaf) => entry(leaf)),
  ];
}

function draw() {
  const query = find.value.trim().toLowerCase();
  fill(byId("entries"), desk.tree && (query ? found(desk.tree, query) : contents(desk.tree)));
}

on("tree", draw);
find.addEventListener("input", draw);
find.addEventListener("keydown", ({ key }) => {
  if (key === "Enter") byId("entries").querySelector("button")?.click();
  if (key === "Enter" || key === "Escape") find.blur();
});
