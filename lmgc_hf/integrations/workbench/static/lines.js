// A tree's lines, drawn sideways beside its rows.
//
// Every row has one line, which starts at its label. It runs on for as long as the row is the nucleus, and
// then turns to the line that it depends on: with an arrow as a satellite, and squarely as one more nucleus.

import { isDoubtful, isMultinuclear } from "./tree.js";

const WIDEST_STEP = 20;
const MARGIN = 14;

/** How many steps out from the labels each open node lies, for these rows. */
export function heights(tree, rows) {
  const found = new Map(rows.map((row) => [tree.at(row), 0]));
  for (const node of tree.relations.toReversed()) {
    if (!node.children.every((child) => found.has(child))) continue;
    const step = (child) => child.merged && found.get(child) ? 0 : 1;
    found.set(node, Math.max(...node.children.map((child) => found.get(child) + step(child))));
  }
  for (const node of tree.relations) {
    if (node.merged && found.get(node)) found.set(node, found.get(node.parent));
  }
  return found;
}

export function gutterWidth(levels, widest) {
  return Math.round(Math.min(widest, MARGIN + WIDEST_STEP * Math.max(1, ...levels.values())));
}

/** Fill the SVG, and give each relation's group. `yOf` tells where the row with an EDU lies. */
export function drawLines(svg, tree, levels, width, yOf) {
  const step = (width - MARGIN) / Math.max(1, ...levels.values());
  const xOf = (node) => Math.round(width - step * levels.get(node));
  const groups = new Map();
  for (const [node, level] of levels) {
    if (!level) continue;
    const [x, from, to] = [xOf(node), yOf(node.dependent.head), yOf(node.head)];
    const group = shape("g", { class: classesOf(node) });
    if (isMultinuclear(node)) {
      group.append(shape("path", { d: `M${width} ${from}H${x}V${to}` }));
      group.append(shape("circle", { cx: x, cy: to, r: 2.5 }));
    } else {
      const down = Math.sign(to - from);
      const bend = Math.min(9, width - x);
      const line = `M${width} ${from}H${x + bend}Q${x} ${from} ${x} ${from + down * 9}V${to - down * 6}`;
      group.append(shape("path", { d: line }));
      group.append(
        shape("polygon", {
          points: `${x},${to - down} ${x - 3.5},${to - down * 8} ${x + 3.5},${to - down * 8}`,
        }),
      );
    }
    groups.set(node, group);
  }
  const trunks = tree.roots.filter((root) => levels.get(root)).map((root) =>
    shape("path", { class: "trunk", d: `M${width} ${yOf(root.head)}H${xOf(root) - 8}` })
  );
  svg.setAttribute("width", width);
  svg.replaceChildren(...trunks, ...[...groups.values()].reverse());
  return groups;
}

export function classesOf(node) {
  const state = node.checked ? "checked" : isDoubtful(node) ? "doubtful" : "likely";
  return `${isMultinuclear(node) ? "multinuclear" : "satellite"} ${state}`;
}

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
