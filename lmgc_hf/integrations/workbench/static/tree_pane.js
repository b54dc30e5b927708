// The tree: a row for each EDU or folded node, with the one relation by which that row depends on another.

import { choose, desk, fold, on, rows, select, selectedNode, unfold } from "./desk.js";
import { bringIntoView, byId, count, extent, fill, h, numbers, toggle } from "./dom.js";
import { highlighter } from "./highlight.js";
import { meaning } from "./labels.js";
import { classesOf, drawLines, gutterWidth, heights } from "./lines.js";
import { covers, isMultinuclear, size } from "./tree.js";
import { markedText } from "./words.js";

const pane = byId("tree");
const GUTTER_SHARE = 0.24;
let shown = new Map(); // From a row's node to its element.
let chips = new Map(); // From a relation, of either tree, to its label.
let lines = new Map();

/** The relation whose label stands in this node's row. The central unit has none. */
export function relationOfRow(row) {
  let node = row;
  while (node.parent?.nucleus === node) node = node.parent;
  return node.parent;
}

export function chip(node, attributes = {}) {
  const arrow = isMultinuclear(node) ? "+" : node.nuclearity === "NS" ? "↑" : "↓";
  const verdict = node.checked ? "✓" : node.score?.toFixed(2).replace(/^0/, "");
  const element = h(
    "button.chip",
    attributes,
    h("i", {}, arrow),
    h("span", {}, node.rightLabel ? `${node.label} / ${node.rightLabel}` : node.label),
    h("small", {}, verdict),
  );
  element.classList.add(...classesOf(node).split(" "));
  return element;
}

/** A label stands in one row, but speaks of all that hang on it. Pointing at it shows which. */
function preview(relation) {
  for (const [node, row] of shown) {
    const half = relation?.children.find((child) => covers(child, node));
    row.dataset.preview = half?.role ?? "";
  }
}

function labelCell(tree, row, differing) {
  const ofRival = tree === desk.rival;
  const node = relationOfRow(tree.at(row));
  const cell = h(`div.label.${ofRival ? "rival" : "own"}`);
  if (!node) {
    return fill(
      cell,
      tree.roots.length === 1 ? h("span.root.only", {}, "★ central unit") : h("span.root", {}, "root"),
    );
  }
  const title = `${extent(node.dependent)} → ${extent(node.nucleus)}\n${meaning(node.label)}`;
  const onclick = (event) => desk.picking ? choose(row, event) : select(node, { ofRival });
  const ondblclick = () => ofRival || fold(node.dependent);
  chips.set(
    node,
    chip(node, {
      title,
      onclick,
      ondblclick,
      onmouseenter: () => preview(node),
      onmouseleave: () => preview(),
      tabindex: -1,
    }),
  );
  toggle(chips.get(node), { changed: !desk.rival && desk.changed.has(node), differs: differing.has(node) });
  return fill(cell, chips.get(node));
}

function rowElement(node, differing) {
  const { tree, rival } = desk;
  const isFolded = size(node) > 1;
  const words = tree.core(node).map((leaf) => [markedText(tree, leaf.start), " "]);
  const onclick = (event) => (event.stopPropagation(), unfold(node));
  const opener = { onclick, tabindex: -1, title: `Unfold ${count(size(node), "EDU")}` };
  const content = h(
    "div.content",
    { onclick: (event) => choose(node, event), ondblclick: () => isFolded && unfold(node) },
    h("span.number", {}, isFolded ? h("button.opener", opener, `▸ ${numbers(node)}`) : numbers(node)),
    h("span.words", { dir: "auto" }, words),
  );
  const row = h(
    "div.row",
    {},
    labelCell(tree, node, differing),
    content,
    rival && labelCell(rival, node, differing),
  );
  const kind = tree.blocks.get(tree.edus[node.start].start);
  toggle(row, {
    folded: isFolded,
    "starts-block": node.start && kind,
    heading: !isFolded && kind === "heading",
    central: tree.central.has(node.head),
    changed: isFolded ? [...desk.changed].some((each) => covers(node, each)) : desk.changed.has(node),
  });
  return row;
}

function drawRows() {
  const { tree, rival } = desk;
  const differing = new Set(rival ? [...tree.differences(rival), ...rival.differences(tree)] : []);
  chips = new Map();
  shown = new Map((tree ? rows() : []).map((node) => [node, rowElement(node, differing)]));
  fill(byId("rows"), [...shown.values()]);
  document.body.classList.toggle("comparing", Boolean(rival));
  drawAllLines();
}

function drawAllLines() {
  lines = new Map();
  if (!desk.tree || !pane.clientWidth) return;
  const sides = [[desk.tree, "own"], [desk.rival, "rival"]].filter(([tree]) => tree).map(([tree, name]) => {
    const levels = heights(tree, [...shown.keys()]);
    const width = gutterWidth(levels, pane.clientWidth * GUTTER_SHARE * (desk.rival ? 0.7 : 1));
    pane.style.setProperty(`--${name}-gutter`, `${width}px`);
    return { tree, name, levels, width };
  });
  for (const { tree, name, levels, width } of sides) {
    const ys = [];
    for (const [node, row] of shown) {
      const label = row.querySelector(`.label.${name}`);
      ys.length = node.end;
      ys.fill(Math.round(label.offsetTop + label.offsetHeight / 2), node.start);
    }
    for (const [node, group] of drawLines(byId(`${name}-lines`), tree, levels, width, (edu) => ys[edu])) {
      group.addEventListener("click", () => select(node, { ofRival: name === "rival" }));
      lines.set(node, group);
    }
  }
  markSelection();
}

function markSelection() {
  const [node, classesOfRow] = [selectedNode(), highlighter()];
  for (const [each, row] of shown) toggle(row, classesOfRow(each));
  for (const [each, element] of [...chips, ...lines]) element.classList.toggle("selected", each === node);
  pane.dataset.picking = desk.picking?.name ?? "";
}

let lastPlace;

function follow() {
  const { picking, selection } = desk;
  const place = picking?.cursor ?? selection;
  if (!place || place === lastPlace) return;
  lastPlace = place;
  const at = (picking?.cursor ?? selection.reach ?? selection).start;
  const label = !picking && !selection.reach && chips.get(selectedNode());
  bringIntoView(label || [...shown].find(([node]) => node.end > at)?.[1]);
}

let lastWork;

on("rows", () => {
  drawRows();
  if (desk.work !== lastWork) pane.scrollTop = byId("text").scrollTop = 0;
  lastWork = desk.work;
});

// After the other panes, since on a phone the inspector takes its room from this one.
on("selection", () => desk.tree && (markSelection(), queueMicrotask(follow)));

pane.addEventListener("mousedown", (event) => (event.shiftKey || event.detail > 1) && event.preventDefault());

let lastWidth;

new ResizeObserver(() => {
  if (pane.clientWidth === lastWidth) return;
  [lastWidth, lastPlace] = [pane.clientWidth, null];
  drawAllLines();
  if (desk.tree) follow();
}).observe(pane);
