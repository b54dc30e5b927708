// A document's trees, for reading. They are never changed here: the server does all editing.
//
// Nodes are binary, and cover the EDUs [start, end). One that is `merged` is part of its parent, which the
// annotator gave more than two children.

export const DOUBTFUL_BELOW = 0.5;

export const covers = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;
export const overlaps = (one, other) => one.start < other.end && other.start < one.end;
export const size = (range) => range.end - range.start;
export const isDoubtful = (node) => node.score != null && node.score.toFixed(2) < DOUBTFUL_BELOW;
export const isMultinuclear = (node) => node.nuclearity === "NN";

export function* ancestors(node) {
  for (let above = node.parent; above; above = above.parent) yield above;
}

export class Tree {
  #nodes = new Map();

  constructor(step) {
    const { text, edus, relations } = step.state.document;
    Object.assign(this, { source: text, cuts: step.cuts, state: step.state });
    this.edus = edus;
    this.letters = [...text]; // Offsets count code points, which JavaScript's strings do not.
    this.blocks = new Map(step.blocks);
    this.leaves = edus.map((_, start) => this.#add({ start, end: start + 1, head: start, children: [] }));
    this.relations = relations.toReversed().map((each) => this.#join(each)).reverse();
    this.roots = [...this.#nodes.values()].filter((node) => !node.parent).sort((a, b) => a.start - b.start);
    this.central = new Set(this.roots.length === 1 ? this.core(this.roots[0]).map((leaf) => leaf.start) : []);
  }

  #add(node) {
    this.#nodes.set(`${node.start}-${node.end}`, node);
    node.key = `${this.edus[node.start].start}-${this.edus[node.end - 1].end}`; // It outlasts an edit.
    return node;
  }

  #join({ left: [start, split], right: [, end], nuclearity, label, score, checked, flat, ...rest }) {
    const children = [this.at({ start, end: split }), this.at({ start: split, end })];
    const [nucleus, dependent] = nuclearity === "SN" ? children.toReversed() : children;
    const node = this.#add({ start, split, end, nuclearity, label, score, checked, children });
    Object.assign(node, { nucleus, dependent, head: nucleus.head, merged: flat });
    Object.assign(node, { signals: rest.signals ?? [], rightLabel: rest.right_label });
    node.shape = `${node.key} ${this.edus[split].start}`;
    node.claim = `${node.shape} ${nuclearity} ${label}`;
    children.forEach((child, side) => Object.assign(child, { parent: node, role: nuclearity[side] }));
    return node;
  }

  /** The node over exactly these EDUs, if there is one. */
  at({ start, end }) {
    return this.#nodes.get(`${start}-${end}`);
  }

  /** The lowest node over these EDUs. In a forest there may be none. */
  above(range) {
    const leaf = this.leaves[range.start];
    return [leaf, ...ancestors(leaf)].find((node) => covers(node, range));
  }

  slice(start, end) {
    return this.letters.slice(start, end).join("");
  }

  text({ start, end }) {
    return this.slice(this.edus[start].start, this.edus[end - 1].end);
  }

  /** The EDUs that a node's first nuclei lead to, with the rest of a same-unit and any denial. */
  core(node) {
    const found = [];
    for (const pending = [node]; pending.length;) {
      const next = pending.pop();
      if (!next.children.length) found.push(next);
      else if (/^(same-unit|attribution-negative)$/i.test(next.label)) pending.push(...next.children);
      else pending.push(next.nucleus);
    }
    return found.reverse();
  }

  gist(node) {
    return this.core(node).map((leaf) => this.text(leaf)).join(" ");
  }

  isInOneSentence({ start, end }) {
    return this.edus[start].sentence === this.edus[end - 1].sentence;
  }

  /** The relations that the other tree does not have. */
  differences(other) {
    const claims = new Set(other.relations.map((node) => node.claim));
    return new Set(this.relations.filter((node) => !claims.has(node.claim)));
  }
}

/** The children of a node as its annotator gave them, which may be more than two. */
export function members(node) {
  let top = node;
  while (top.merged) top = top.parent;
  return descend(top.children, (each) => each.merged);
}

/** The nodes in text order, with each that `opens` replaced by its children, at any depth. */
export function descend(nodes, opens) {
  const found = [];
  for (const pending = nodes.toReversed(); pending.length;) {
    const node = pending.pop();
    if (node.children.length && opens(node)) pending.push(...node.children.toReversed());
    else found.push(node);
  }
  return found;
}

/** About `most` parts that cover the nodes, from opening the largest again and again. */
export function parts(nodes, most) {
  const found = [...nodes];
  while (found.length && found.length < most) {
    const largest = found.reduce((one, other) => size(other) > size(one) ? other : one);
    if (!largest.children.length) break;
    found.splice(found.indexOf(largest), 1, ...largest.children);
  }
  return found;
}
