// What is on the screen. Whoever changes it announces which part, and the panes draw that part again.

import { ancestors, covers, descend, parts, size, Tree } from "./tree.js";

const OVERVIEW_ROWS = 16;
const UNFOLDED_ROWS = 8;
const LONG_DOCUMENT_EDUS = 30;

export const desk = {
  work: null,
  tree: null, // Null while the text is being written, so that no tree is shown for another text.
  rival: null, // The parser's own tree, while it is set beside this one.
  folded: new Set(), // Keys of nodes.
  changed: new Set(), // The relations and EDUs that the last edit, undo or redo brought.
  selection: null, // `{ start, end }` in EDUs. It may have `passages` to relate, or be `ofRival`.
  picking: null, // `{ prompt, cursor, allows, finish }`, while a command waits for a row.
};

const events = new EventTarget();

/** The parts are `work`, `tree`, `rows`, `selection` and `status`. Each implies those after it. */
export const on = (part, draw) => events.addEventListener(part, draw);

export function announce(part) {
  const order = ["work", "tree", "rows", "selection", "status"];
  for (const each of order.slice(order.indexOf(part))) events.dispatchEvent(new Event(each));
}

/** The node that is selected, unless the selection is a stretch that no node covers exactly. */
export function selectedNode() {
  const { selection, tree, rival } = desk;
  return selection ? (selection.ofRival ? rival : tree).at(selection) : undefined;
}

export const isFolded = (node) => !desk.rival && desk.folded.has(node.key) && size(node) > 1;

/** The EDUs and folded nodes, which have a row each. */
export const rows = () => descend(desk.tree.roots, (node) => !isFolded(node));

export function showWork(work, { isEdit = false, focus } = {}) {
  const before = isEdit ? desk.tree : null;
  const step = work.draft === null ? work.steps[work.at] : null;
  const tree = step ? new Tree(step) : null;
  const hasSameEdus = before && tree && `${before.leaves.map(keyOf)}` === `${tree.leaves.map(keyOf)}`;
  const selection = hasSameEdus && !desk.selection?.ofRival ? desk.selection : null;
  const rival = hasSameEdus ? desk.rival : null;
  Object.assign(desk, { work, tree, rival, selection, picking: null, changed: new Set() });
  if (before && tree) {
    const known = new Set(before.leaves.map(keyOf));
    desk.changed = new Set([...tree.differences(before), ...tree.leaves.filter((it) => !known.has(it.key))]);
  }
  if (tree && before?.source !== tree.source) restoreFolds();
  if (tree && focus) unfoldAround(desk.selection = focus);
  announce("work");
}

const keyOf = (node) => node.key;

export function select(range, extras = {}) {
  desk.selection = range && { start: range.start, end: range.end, ...extras };
  desk.picking = null;
  const hasUnfolded = range && (extras.passages ?? [range]).filter(unfoldAround).length;
  announce(hasUnfolded ? "rows" : "selection");
}

export function pick(picking) {
  desk.picking = picking;
  announce("selection");
}

/** What a click on an EDU or a folded node does, in the text as in the tree. */
export function choose(node, { shiftKey, ctrlKey, metaKey } = {}) {
  const { picking, selection } = desk;
  if (picking) {
    if (!picking.allows(node)) return;
    pick(null);
    picking.finish(node);
  } else if (selection && shiftKey) extendTo(node);
  else if (selection && (ctrlKey || metaKey)) relateTo(node);
  else select(node);
}

export const hull = (one, other) => ({
  start: Math.min(one.start, other.start),
  end: Math.max(one.end, other.end),
});

export function extendTo(node) {
  const anchor = desk.selection.anchor ?? desk.selection;
  select(hull(anchor, node), { anchor, reach: node });
}

export function relateTo(node) {
  const passages = [desk.selection.passages?.[0] ?? desk.selection, node].sort((a, b) => a.start - b.start);
  const both = hull(...passages);
  select(desk.tree.above(both) ?? both, { passages });
}

// Folds belong to the tab, so that two tabs can show two parts of one document.

function restoreFolds() {
  const { tree, work } = desk;
  const [length, keys] = JSON.parse(tabStorage()?.getItem(work.id) ?? "[]");
  if (length === tree.letters.length) desk.folded = new Set(keys);
  else desk.folded = new Set(tree.edus.length > LONG_DOCUMENT_EDUS ? levels.overview().map(keyOf) : []);
}

function tabStorage() {
  try {
    return globalThis.sessionStorage;
  } catch {
    return null; // A frame may be denied all storage.
  }
}

on("rows", () => {
  if (desk.tree) {
    tabStorage()?.setItem(desk.work.id, JSON.stringify([desk.tree.letters.length, [...desk.folded]]));
  }
});

const levels = {
  overview: () => parts(desk.tree.roots, OVERVIEW_ROWS),
  sentences: () => descend(desk.tree.roots, (node) => !desk.tree.isInOneSentence(node)),
  edus: () => [],
};

export function foldTo(level) {
  desk.folded = new Set(levels[level]().map(keyOf));
  announce("rows");
}

export function fold(node) {
  desk.folded.add(node.key);
  announce("rows");
}

export function unfold(node) {
  openUp(node);
  announce("rows");
}

/** A large node opens into a few folded parts, and not into several screens. */
function openUp(node) {
  desk.folded.delete(node.key);
  if (size(node) <= 2 * UNFOLDED_ROWS) return;
  for (const part of parts([node], UNFOLDED_ROWS)) desk.folded.add(part.key);
}

/** Open the folds that hide the ends of this range. Returns whether there were any. */
function unfoldAround(range) {
  const ends = [range.start, range.end - 1].map((index) => desk.tree.leaves[index]);
  const hiding = ends.flatMap((leaf) => [...ancestors(leaf)].reverse());
  const opened = hiding.filter((node) => isFolded(node) && !covers(range, node) && (openUp(node), true));
  return opened.length > 0;
}
