// How the selection colours a piece of the text, which is the same in every pane.

import { desk, selectedNode } from "./desk.js";
import { covers, members, overlaps } from "./tree.js";

/** Gives a function from a range of EDUs to its classes. */
export function highlighter() {
  const { selection, picking } = desk;
  const node = selectedNode();
  const halves = !node?.children.length ? [] : node.nuclearity === "NN" ? members(node) : node.children;
  return (range) => {
    const half = halves.find((each) => covers(each, range));
    return {
      "role-N": half?.role === "N",
      "role-S": half?.role === "S",
      divides: half && half !== halves[0] && half.start === range.start,
      selected: !half && selection && overlaps(selection, range),
      passage: selection?.passages?.some((each) => overlaps(each, range)),
      barred: picking && !picking.allows(range),
      cursor: picking?.cursor.start === range.start,
    };
  };
}
