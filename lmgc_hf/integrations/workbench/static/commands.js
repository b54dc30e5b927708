// All that the user can do. Buttons, keys and the list of keys are made from this one table.

import * as view from "./desk.js";
import { desk, pick, rows, select, selectedNode } from "./desk.js";
import { chooseLabel, showDiagram } from "./dialogs.js";
import { byId, extent, h } from "./dom.js";
import { inventory, kindOf, usualNuclearity } from "./labels.js";
import { clearAlerts, complain, tell } from "./status.js";
import { covers, isDoubtful, size, Tree } from "./tree.js";
import { relationOfRow } from "./tree_pane.js";
import { edit, parsersTree, travel } from "./works.js";

const ownNode = () => desk.selection?.ofRival ? undefined : selectedNode();
const hasTree = () => desk.tree;
const hasSelection = () => desk.selection && !desk.selection.ofRival;
const hasRelation = () => ownNode()?.children.length;
const hasEdu = () => hasSelection() && size(desk.selection) === 1;
const hasSeveral = () => hasSelection() && size(desk.selection) > 1;
const range = ({ start, end }) => ({ start, end });
const whole = ({ start, split, end, nuclearity, label }) => ({ start, split, end, nuclearity, label });

const continuesList = (node) =>
  !node.merged && node.parent?.dependent === node &&
  [node, node.parent].every((each) => each.nuclearity === "NN" && each.label === node.label);

/** The relation as the user saw it, unless an edit that was still running then has corrected it. */
function latest(node, { relations }) {
  const isSame = ({ left, right }) =>
    left[0] === node.start && left[1] === node.split && right[1] === node.end;
  const { nuclearity, label } = relations.find((each) => each.checked && isSame(each)) ?? node;
  return { ...whole(node), nuclearity, label };
}

function accept(action, nodes) {
  edit(action, "accept", (document) => ({ relations: nodes.map((node) => latest(node, document)) }));
}

/** With a `nuclearity`, only the labels that suit it are offered. */
async function relabel(nuclearity) {
  const node = ownNode();
  const chosen = await chooseLabel(node.label, nuclearity && kindOf({ nuclearity }));
  if (!chosen) return;
  const { label, kind } = chosen;
  const usual = kind === "rst" ? usualNuclearity(label) : "NN";
  edit(`Labelled ${extent(node)} ${label}`, "relate", (document) => {
    const now = latest(node, document);
    return { ...now, label, nuclearity: nuclearity ?? (kind === kindOf(now) ? now.nuclearity : usual) };
  });
}

function setNuclearity(nuclearity) {
  const node = ownNode();
  const suits = inventory().some(({ label, kind }) =>
    label === node.label && kind === kindOf({ nuclearity })
  );
  if (!suits) return relabel(nuclearity);
  edit(
    `Made ${extent(node)} ${nuclearity}`,
    "relate",
    (document) => ({ ...latest(node, document), nuclearity }),
  );
}

function divide() {
  const stretch = range(desk.selection);
  if (ownNode() && view.isFolded(ownNode())) view.unfold(ownNode());
  const allows = (row) => stretch.start < row.start && row.start < stretch.end;
  const finish = ({ start: split }) =>
    edit(`Divided ${extent(stretch)} before ${split + 1}`, "divide", { ...stretch, split }, {
      focus: stretch,
    });
  const cursor = rows().find((row) => row.start === ownNode()?.split) ?? rows().find(allows);
  pick({ name: "divide", prompt: "Choose the EDU that begins the second part.", allows, finish, cursor });
}

function pickAnother(name, prompt, finish) {
  const cursor = rows().find((row) => row.start >= desk.selection.end) ?? rows()[0];
  pick({ name, prompt, allows: (row) => !covers(desk.selection, row), finish, cursor });
}

export function splitAt(offset) {
  const { start } = desk.selection;
  edit(`Split EDU ${start + 1}`, "split", { offset }, { focus: { start, end: start + 2 } });
}

function join(index) {
  edit(`Joined EDUs ${index + 1} and ${index + 2}`, "join", { index }, {
    focus: { start: index, end: index + 1 },
  });
}

/** The first of these nodes after the selected one, with parents before their children. */
function selectNext(nodes, noneLeft) {
  const { start, end } = desk.selection ?? { start: -1 };
  const ordered = nodes.toSorted((a, b) => a.start - b.start || b.end - a.end);
  const next = ordered.find((node) => node.start > start || (node.start === start && node.end < end)) ??
    ordered[0];
  if (next) select(next);
  else tell(noneLeft);
}

function neighbour(list, current, by) {
  const index = list.findIndex(current);
  return index < 0 ? list.at(by > 0 ? 0 : -1) : list[index + by] ?? list[index];
}

const rowOf = (edu) => (row) => row.start <= edu && edu < row.end;

/** Up and down stay among the labels, or among the rows. */
function move(by) {
  const { picking, selection } = desk;
  if (picking) {
    return pick({
      ...picking,
      cursor: neighbour(rows().filter(picking.allows), rowOf(picking.cursor?.start), by),
    });
  }
  const labels = rows().map(relationOfRow).filter(Boolean);
  if (labels.includes(ownNode())) return select(neighbour(labels, (node) => node === ownNode(), by));
  select(neighbour(rows(), rowOf(by > 0 ? selection?.end - 1 : selection?.start), by));
}

function stretch(by) {
  const { reach, start, end } = desk.selection;
  view.extendTo(neighbour(rows(), rowOf(reach?.start ?? (by > 0 ? end - 1 : start)), by));
}

function goDown() {
  const node = ownNode();
  if (view.isFolded(node)) view.unfold(node);
  else select(node.dependent);
}

function toggleFold() {
  const node = ownNode();
  if (view.isFolded(node)) view.unfold(node);
  else view.fold(node);
}

async function toggleComparison() {
  const { tree } = desk;
  try {
    const rival = desk.rival ? null : new Tree(await parsersTree());
    if (tree !== desk.tree) return;
    Object.assign(desk, { rival, selection: null, picking: null });
    view.announce("rows");
  } catch (error) {
    complain(error.message);
  }
}

const command = (title, keys, when, run) => ({ title, keys, when, run });

export const reading = {
  down: command("Next row, or next label", ["↓"], hasTree, () => move(1)),
  up: command("Previous row, or previous label", ["↑"], hasTree, () => move(-1)),
  parent: command("The relation above", ["←"], () => ownNode()?.parent, () => select(ownNode().parent)),
  child: command("The satellite, or second nucleus", ["→"], hasRelation, goDown),
  stretchDown: command("Extend the selection down", ["Shift+↓"], hasSelection, () => stretch(1)),
  stretchUp: command("Extend the selection up", ["Shift+↑"], hasSelection, () => stretch(-1)),
  extend: command("Extend to…", ["E"], hasSelection, () => {
    pickAnother("extend", "Choose where the stretch ends.", view.extendTo);
  }),
  relateTo: command("Relate to…", ["R"], hasSelection, () => {
    pickAnother("relate", "Choose the other passage, in the tree or in the text.", view.relateTo);
  }),
  fold: command("Fold or unfold", ["F"], () => hasRelation() && !desk.rival, toggleFold),
  diagram: command(
    "Diagram",
    ["G"],
    () => desk.tree && (hasRelation() || !desk.selection),
    () => showDiagram(ownNode()),
  ),
  doubtful: command("Next doubtful", ["N"], hasTree, () => {
    const open = desk.tree.relations.filter((node) => !node.checked);
    selectNext(open.some(isDoubtful) ? open.filter(isDoubtful) : open, "Every relation is checked.");
  }),
  changes: command("Next change, or next difference", ["C"], () => desk.changed.size || desk.rival, () => {
    selectNext([...desk.rival ? desk.tree.differences(desk.rival) : desk.changed], "The trees are the same.");
  }),
  compare: command("Compare with the parser", ["P"], hasTree, toggleComparison),
  find: command("Find", ["/"], hasTree, () => {
    document.querySelector("[data-tab=contents]").click();
    byId("find").select();
  }),
  confirm: command(
    "Choose this row",
    ["Enter"],
    () => desk.picking?.cursor,
    () => view.choose(desk.picking.cursor),
  ),
  cancel: command(
    "Cancel, or select nothing",
    ["Escape"],
    hasTree,
    () => desk.picking ? pick(null) : select(null),
  ),
};

export const correcting = {
  accept: command("Accept", ["A"], () => hasRelation() && !ownNode().checked, () => {
    accept(`Accepted ${extent(ownNode())}`, [ownNode()]);
  }),
  acceptAll: command("Accept all within", ["Shift+A"], hasRelation, () => {
    accept(
      `Accepted all of ${extent(ownNode())}`,
      desk.tree.relations.filter((node) => covers(ownNode(), node)),
    );
  }),
  release: command(
    "Leave to the parser",
    ["X"],
    () => hasRelation() && (ownNode().checked || isUnit(ownNode())),
    () => {
      edit(`Left ${extent(ownNode())} to the parser`, "release", range(ownNode()));
    },
  ),
  label: command("Change the label", ["L"], hasRelation, () => relabel()),
  NS: command("The first part is the nucleus", ["1"], hasRelation, () => setNuclearity("NS")),
  SN: command("The second part is the nucleus", ["2"], hasRelation, () => setNuclearity("SN")),
  NN: command("Both parts are nuclei", ["3"], hasRelation, () => setNuclearity("NN")),
  flatten: command(
    "Merge with the list above",
    ["M"],
    () => hasRelation() && continuesList(ownNode()),
    () => {
      const node = ownNode();
      const relations = [node.parent, node].map(whole);
      edit(`Merged ${extent(node)} into the list above`, "flatten", { relations, ...range(node) });
    },
  ),
  unite: command("Make it one unit", ["U"], () => hasSeveral() && !ownNode(), () => {
    edit(`Made ${extent(desk.selection)} one unit`, "unite", range(desk.selection), {
      focus: range(desk.selection),
    });
  }),
  divide: command("Divide at…", ["D"], hasSeveral, divide),
  split: command("Split the EDU", ["S"], hasEdu, () => document.querySelector(".gap")?.focus()),
  joinNext: command(
    "Join to next",
    ["J"],
    () => hasEdu() && desk.selection.end < desk.tree.edus.length,
    () => {
      join(desk.selection.start);
    },
  ),
  joinPrevious: command("Join to previous", ["Shift+J"], () => hasEdu() && desk.selection.start, () => {
    join(desk.selection.start - 1);
  }),
  take: command("Take this relation", ["T"], () => desk.selection?.ofRival, () => {
    const node = selectedNode();
    edit(`Took the parser's ${node.label}`, "relate", whole(node), { focus: range(node) });
  }),
  undo: command("Undo", ["Ctrl+Z"], hasTree, () => travel(-1)),
  redo: command("Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], hasTree, () => travel(1)),
};

export const commands = { ...reading, ...correcting };

/** Whether the user said that this node is one unit. */
export const isUnit = (node) =>
  desk.tree.state.units.some(([start, end]) => start === node.start && end === node.end);

export function run(name) {
  if (!commands[name].when()) return;
  if (name in correcting) clearAlerts();
  commands[name].run();
}

/** A button for the command, or nothing where it does not apply. */
export function button(name, { title = commands[name].title, style = "" } = {}) {
  const [key] = commands[name].keys;
  const attributes = { "data-command": name, "aria-keyshortcuts": key };
  const hint = h("kbd", { "aria-hidden": true }, key.replace("Shift+", "⇧"));
  return commands[name].when() && h(`button.${style}`, attributes, title, hint);
}

document.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-command]")?.dataset.command;
  if (name) run(name);
});

const ARROWS = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→" };

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isElsewhere = target.closest("input, textarea, dialog") || document.querySelector(":popover-open");
  if (event.defaultPrevented || event.altKey || isElsewhere) return;
  const name = ARROWS[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  const shift = event.shiftKey && /^[A-Z↓↑]$/.test(name) ? "Shift+" : ""; // Some keyboards need it for digits.
  const pressed = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${shift}${name}`;
  const found = Object.keys(commands).find((each) =>
    commands[each].keys.includes(pressed) && commands[each].when()
  );
  if (!found) return;
  event.preventDefault();
  run(found);
});
