// What is selected, explained, with the corrections that apply to it.

import { button, commands, isUnit, splitAt } from "./commands.js";
import { desk, on, select, selectedNode } from "./desk.js";
import { byId, count, extent, fill, h } from "./dom.js";
import { meaning } from "./labels.js";
import { ancestors, covers, isDoubtful, isMultinuclear, members, size } from "./tree.js";
import { chip } from "./tree_pane.js";
import { signalName } from "./words.js";

const pane = byId("inspector");
const LONGEST_QUOTED_WHOLE = 3;

const actions = (...buttons) => h("div.actions", {}, buttons);
const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);
const hint = (...text) => h("p.hint", {}, text);

function heading(title, badge) {
  const close = h("button.quiet", { "data-command": "cancel", "aria-label": "Select nothing" }, "✕");
  return h("header", {}, h("h2", {}, title), badge, desk.selection && close);
}

/** A part of the text as a card. A long one shows its own central unit. */
function card(node, caption, tree = desk.tree) {
  const isLong = size(node) > LONGEST_QUOTED_WHOLE && tree.at(node);
  const onclick = () => select(node, { ofRival: tree === desk.rival && size(node) > 1 });
  const words = h(
    "span.words",
    { dir: "auto" },
    isLong ? `… ${tree.gist(tree.at(node))} …` : tree.text(node),
  );
  return h(
    `button.card.${node.role ? `role-${node.role}` : ""}`,
    { onclick },
    h("b", {}, caption),
    h("small", {}, extent(node)),
    words,
  );
}

function verdict(node) {
  if (node.checked) return h("span.badge.checked", {}, "✓ Checked");
  if (node.score == null) return h("span.badge", { title: "The parser gives no score here." }, "Not checked");
  const title = "The parser's estimate of how likely this relation is to be right.";
  const word = isDoubtful(node) ? "Doubtful" : "Likely";
  return h(`span.badge.${word.toLowerCase()}`, { title }, `${word} · ${node.score.toFixed(2)}`);
}

function halves(node, tree) {
  const shown = isMultinuclear(node) ? members(node) : node.children;
  return h(
    "div.cards",
    {},
    shown.map((half) => card(half, half.role === "N" ? "Nucleus" : "Satellite", tree)),
  );
}

function signals(node) {
  const item = (signal) =>
    h(
      "li",
      {},
      signal.spans.length > 0 &&
        h("mark.lit", { dir: "auto" }, signal.spans.map((span) => span.text).join(" … ")),
      h("span", { title: signal.type }, signalName(signal)),
      h("small", {}, signal.score?.toFixed(2)),
    );
  return node.signals.length > 0 && section("Signals", h("ul.signals", {}, node.signals.map(item)));
}

function nuclearity(node) {
  const choices = Object.entries({ NS: "N ← S", SN: "S → N", NN: "N + N" }).map(([name, title]) => {
    const choice = button(name, { title });
    choice.title = commands[name].title;
    choice.setAttribute("aria-pressed", node.nuclearity === name);
    return choice;
  });
  return h("div.segmented", { role: "group", "aria-label": "Nuclearity" }, choices);
}

function relation(node) {
  return [
    heading(extent(node), verdict(node)),
    button("label", {
      title: node.label,
      style: `title.${isMultinuclear(node) ? "multinuclear" : "satellite"}`,
    }),
    nuclearity(node),
    actions(
      button("accept", { style: "primary" }),
      button("release"),
      button("divide"),
      button("acceptAll"),
      button("flatten"),
    ),
    hint(meaning(node.label)),
    isUnit(node) && !node.checked &&
    hint("You made this a unit. Its label is still the parser's, to accept or change."),
    halves(node, desk.tree),
    signals(node),
    secondaryEdges(node),
    actions(
      button("parent", { title: "Above" }),
      button("fold", { title: "Fold" }),
      button("diagram"),
      button("relateTo"),
      button("extend"),
    ),
  ];
}

function secondaryEdges(node) {
  const isHere = (end) => end.start === node.start && end.end === node.end;
  const toRange = ([start, end]) => ({ start, end });
  const edges = (desk.tree.state.document.secondary_edges ?? [])
    .map((edge) => ({ label: edge.label, source: toRange(edge.source), target: toRange(edge.target) }))
    .filter(({ source, target }) => isHere(source) || isHere(target));
  const item = ({ label, source, target }) =>
    isHere(source) ? card(target, `${label} of`) : card(source, `${label} from`);
  return edges.length > 0 && section("Secondary edges", h("div.cards", {}, edges.map(item)));
}

function rivalRelation(node) {
  const isShared = !desk.rival.differences(desk.tree).has(node);
  return [
    heading(`The parser on ${extent(node)}`, verdict(node)),
    h("p", {}, chip(node, { disabled: true })),
    isShared ? hint("Your tree has this relation too.") : actions(button("take", { style: "primary" })),
    hint(meaning(node.label)),
    halves(node, desk.rival),
  ];
}

function edu(node) {
  const { tree } = desk;
  const { start, end } = tree.edus[node.start];
  const cuts = tree.cuts.filter((offset) => start < offset && offset < end);
  const pieces = [start, ...cuts].map((offset, index) => {
    const word = tree.slice(offset, cuts[index] ?? end);
    const gap = h("button.gap", {
      "aria-label": `Split before ${word.trim()}`,
      onclick: () => splitAt(offset),
    });
    return h("span", {}, index > 0 && gap, word.trim());
  });
  return [
    heading(extent(node), tree.central.has(node.start) && h("span.badge.central", {}, "★ Central unit")),
    h("p.splitter", { dir: "auto", onkeydown: moveBetweenGaps }, pieces),
    cuts.length > 0 && hint("Choose a gap to split the EDU there. ", h("kbd", {}, "S")),
    actions(button("joinPrevious"), button("joinNext"), button("extend"), button("relateTo")),
    secondaryEdges(node),
    node.parent && section("Its place in the tree", path(node)),
  ];
}

function moveBetweenGaps(event) {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const gaps = [...event.currentTarget.querySelectorAll(".gap")];
  gaps[gaps.indexOf(event.target) + (event.currentTarget.matches(":dir(rtl)") ? -by : by)]?.focus();
}

/** The steps by which a node depends on others, up to `top`. Those in which it is the nucleus say little. */
function path(node, top) {
  const below = [node, ...ancestors(node)].filter((each) =>
    each.parent && (!top || size(each.parent) < size(top))
  );
  const goesOnAsList = ({ parent }, index) =>
    isMultinuclear(parent) && below[index + 1]?.parent.label === parent.label;
  const steps = below.filter((each, index) =>
    each.role === "S" || (isMultinuclear(each.parent) && !goesOnAsList(each, index))
  );
  const item = ({ parent, ...each }) => {
    const other = parent.children.find((child) => child.start !== each.start);
    const words = `${extent(each)}, ${each.role === "S" ? "of" : "with"} ${extent(other)}`;
    return h("li", {}, chip(parent, { onclick: () => select(parent) }), h("small", {}, words));
  };
  if (!steps.length) return hint(top ? "It is the nucleus of its part." : "It is a nucleus all the way up.");
  return h("ol.path", {}, steps.map(item));
}

function stretch(range) {
  const crossed = desk.tree.relations.filter((node) =>
    node.checked && [node, ...node.children].some((each) => crosses(each, range))
  );
  return [
    heading(extent(range), h("span.badge", {}, "Not a unit")),
    hint("No node covers just this stretch. Make it one, and the parser will fit the rest around it."),
    actions(button("unite", { style: "primary" }), button("divide"), button("extend"), button("relateTo")),
    crossed.length > 0 && hint(`${count(crossed.length, "checked relation")} would have to give way.`),
    h("div.cards", {}, card(range, "Stretch")),
  ];
}

const crosses = (one, other) =>
  one.start < other.end && other.start < one.end && !covers(one, other) && !covers(other, one);

function passages([first, second], node) {
  const title = heading("How they relate", node && verdict(node));
  const quoted = h("div.cards", {}, card(first, "First"), card(second, "Second"));
  if (!node) return [title, hint("They lie in separate trees, which nothing joins."), quoted];
  const [left, right] = node.children;
  const answer = isMultinuclear(node)
    ? `${extent(left)} and ${extent(right)} are both nuclei of`
    : `${extent(node.dependent)} ${size(node.dependent) > 1 ? "are" : "is"} a satellite of ${
      extent(node.nucleus)
    }, as`;
  const side = (passage, name) => {
    const half = node.children.find((child) => covers(child, passage));
    const caption = half
      ? `${name}, in the ${half.role === "N" ? "nucleus" : "satellite"}`
      : `${name}, in both parts`;
    return h(
      "section",
      {},
      card({ ...passage, role: half?.role }, caption),
      half && path(desk.tree.above(passage), node),
    );
  };
  return [
    title,
    h("p.answer", {}, answer, " ", chip(node, { onclick: () => select(node) })),
    hint(meaning(node.label)),
    side(first, "First"),
    side(second, "Second"),
  ];
}

function summary() {
  const { tree } = desk;
  const { relations, roots } = tree;
  const checked = relations.filter((node) => node.checked).length;
  const figure = (number, noun) => h("div", {}, h("b", {}, number.toLocaleString("en")), noun);
  const figures = [figure(tree.edus.length, "EDUs"), figure(relations.filter(isDoubtful).length, "doubtful")];
  return [
    heading("This document"),
    h("div.figures", {}, figures, figure(checked, `of ${relations.length} checked`)),
    h("progress", { value: checked, max: relations.length || 1, "aria-label": "Checked relations" }),
    roots.length === 1 &&
    section("Central unit", h("div.cards", {}, tree.core(roots[0]).map((leaf) => card(leaf, "★")))),
    roots.length > 1 && hint(`It has ${count(roots.length, "tree")}, so no unit is central to all of it.`),
    section(
      "Correcting",
      hint(
        "Choose a label to change its relation, or an EDU to split or join it. Shift-click selects a stretch.",
      ),
      hint("What you change or accept stays. The parser repairs the rest, so begin at the top of the tree."),
      actions(button("doubtful", { style: "primary" }), button("diagram")),
    ),
  ];
}

export function agreement() {
  const { tree, rival } = desk;
  const shapes = new Set(rival.relations.map((node) => node.shape));
  const alike = tree.relations.filter((node) => shapes.has(node.shape)).length;
  const same = tree.relations.length - tree.differences(rival).size;
  return `Of your ${
    count(tree.relations.length, "relation")
  }, the parser has ${same}, and joins the same two parts ` +
    `in another way in ${alike - same}.`;
}

function content() {
  const { selection, picking } = desk;
  const node = selectedNode();
  if (picking) {
    return [
      heading(extent(selection)),
      h("p.answer", {}, picking.prompt),
      hint("Click it, or use ↑ ↓ and Enter."),
      actions(button("cancel", { title: "Cancel" })),
    ];
  }
  if (!selection) return summary();
  if (selection.passages) return passages(selection.passages, node);
  if (!node) return stretch(selection);
  if (selection.ofRival) return rivalRelation(node);
  return node.children.length ? relation(node) : edu(node);
}

on("selection", () => {
  const focused = pane.contains(document.activeElement) && document.activeElement.dataset.command;
  fill(pane, desk.tree && content());
  pane.classList.toggle("idle", !desk.selection);
  pane.scrollTop = 0;
  if (focused) pane.querySelector(`[data-command=${focused}]`)?.focus({ preventScroll: true });
});
