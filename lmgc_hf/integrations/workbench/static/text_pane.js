// The text as prose, with its EDUs numbered.

import { choose, desk, hull, on, select } from "./desk.js";
import { bringIntoView, byId, fill, h, toggle } from "./dom.js";
import { highlighter } from "./highlight.js";
import { markedText } from "./words.js";

const pane = byId("text");
let spans = [];

const leafAt = (target) =>
  desk.tree.leaves[(target.closest ? target : target.parentElement).closest(".edu")?.dataset.index];

on("tree", () => {
  const { tree } = desk;
  const paragraphs = [];
  spans = (tree?.edus ?? []).map((edu, index) => {
    const kind = tree.blocks.get(edu.start);
    const attributes = { "data-index": index, "data-number": index + 1 };
    const span = h(
      `span.edu.${tree.central.has(index) ? "central" : ""}`,
      attributes,
      markedText(tree, index),
    );
    if (kind || !index) paragraphs.push(h(`p.${kind ?? "paragraph"}`, { dir: "auto" }));
    else paragraphs.at(-1).append(tree.slice(tree.edus[index - 1].end, edu.start));
    paragraphs.at(-1).append(span);
    return span;
  });
  fill(pane, paragraphs);
});

on("selection", () => {
  if (!desk.tree) return;
  const classesOf = highlighter();
  spans.forEach((span, index) => toggle(span, classesOf(desk.tree.leaves[index])));
  if (!pane.matches(":hover")) {
    bringIntoView(spans[desk.tree.at(desk.selection ?? {})?.split ?? desk.selection?.start]);
  }
});

pane.addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());

pane.addEventListener("click", (event) => {
  const dragged = getSelection();
  const [first, last] = dragged.isCollapsed ? [] : [dragged.anchorNode, dragged.focusNode].map(leafAt);
  if (first && last && first !== last && !desk.picking) select(hull(first, last));
  else if (leafAt(event.target)) choose(leafAt(event.target), event);
});
