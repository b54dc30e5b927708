// The key: what the picture shows, the keyboard, and each relation.

import { correcting, reading } from "./commands.js";
import { desk, on } from "./desk.js";
import { byId, fill, h } from "./dom.js";
import { example, inventory, meaning } from "./labels.js";
import { DOUBTFUL_BELOW } from "./tree.js";
import { chip } from "./tree_pane.js";

const sample = (label, nuclearity, rest) => chip({ label, nuclearity, ...rest }, { disabled: true });

const PICTURE = [
  [sample("cause", "NS"), "A satellite. Its arrow leads to its nucleus, which carries the writer's point."],
  [sample("list", "NN"), "One more nucleus, as in a list. Its line has square corners."],
  [
    sample("cause", "NS", { score: 0.31 }),
    `Doubtful: the chance that it is right is under ${DOUBTFUL_BELOW}.`,
  ],
  [
    sample("cause", "NS", { checked: true }),
    "Checked by you, or annotated in your file. Every repair keeps it.",
  ],
  [
    h("span.chip.satellite.changed", {}, "cause"),
    "Changed by the last edit. In a comparison, the other tree lacks it.",
  ],
  [h("span.root.only", {}, "★ central unit"), "The EDU that all nuclei lead to."],
  [h("mark.marker", {}, "because"), "A discourse marker. Select a relation to see its other signals too."],
  [
    h("span", {}, h("span.role-N", {}, "nucleus"), " ", h("span.role-S", {}, "satellite")),
    "The parts of the selected relation.",
  ],
];

const table = (entries) => h("dl", {}, entries.map(([term, text]) => [h("dt", {}, term), h("dd", {}, text)]));

fill(byId("key-picture"), table(PICTURE));
fill(
  byId("key-keys"),
  table(
    Object.values({ ...reading, ...correcting }).map(({ keys, title }) => [h("kbd", {}, keys[0]), title]),
  ),
);

on("tree", () => {
  const entry = ({ label, kind }) =>
    h(
      "article",
      {},
      h(`b.${kind === "rst" ? "satellite" : "multinuclear"}`, {}, label),
      example(label),
      h("p.hint", {}, meaning(label)),
    );
  fill(byId("key-relations"), desk.tree && inventory().map(entry));
});
