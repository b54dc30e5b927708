// An EDU's text, with the words that signal relations marked.

import { desk, on, selectedNode } from "./desk.js";
import { h } from "./dom.js";

const signalsByTree = new WeakMap();

export const isMarker = (signal) => signal.type === "dm";

/** For each code point that is part of a signal, `{ node, signal }` for each such signal. */
function signalsOf(tree) {
  if (!signalsByTree.has(tree)) {
    const found = [];
    for (const node of tree.relations) {
      for (const signal of node.signals) {
        const use = { node, signal };
        for (const { start, end } of signal.spans) {
          for (let at = start; at < end; at++) (found[at] ??= []).push(use);
        }
      }
    }
    signalsByTree.set(tree, found);
  }
  return signalsByTree.get(tree);
}

export function markedText(tree, index) {
  const { start, end } = tree.edus[index];
  const signals = signalsOf(tree);
  const isSame = (one = [], other = []) =>
    one.length === other.length && one.every((use, i) => use === other[i]);
  const pieces = [];
  for (let first = start, at = start + 1; at <= end; at++) {
    if (at < end && isSame(signals[at], signals[first])) continue;
    pieces.push(signals[first] ? mark(tree.slice(first, at), signals[first]) : tree.slice(first, at));
    first = at;
  }
  return pieces;
}

function mark(text, uses) {
  const title = uses.map(({ node, signal }) => `${signalName(signal)} of ${node.label}`).join("\n");
  const splits = uses.map(({ node }) => node.split).join(" ");
  return h(
    `mark.${uses.some((use) => isMarker(use.signal)) ? "marker" : ""}`,
    { title, "data-of": splits },
    text,
  );
}

export const signalName = (signal) => isMarker(signal) ? "marker" : `${signal.subtype.replaceAll("_", " ")}`;

// Markers always show. Other signals are so many that only those of the selected relation do.
on("selection", () => {
  for (const each of document.querySelectorAll("mark.lit")) each.classList.remove("lit");
  const split = desk.tree && !desk.selection?.ofRival && selectedNode()?.split;
  if (split) {
    for (const each of document.querySelectorAll(`mark[data-of~="${split}"]`)) each.classList.add("lit");
  }
});
