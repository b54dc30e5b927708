// Choosing a label, and a node as the classic diagram.

import { byId, extent, fill, h } from "./dom.js";
import { example, inventory, meaning } from "./labels.js";
import { download, withFile } from "./works.js";

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target.closest(".close")) dialog.close();
  });
}

/** Gives `{ label, kind }`, or nothing if the user gives up. With a `kind`, only that kind is offered. */
export function chooseLabel(current, kind) {
  const [dialog, search, list] = [byId("labels"), byId("label-search"), byId("label-list")];
  const offered = inventory().filter((each) => !kind || each.kind === kind);
  const { promise, resolve } = Promise.withResolvers();
  const finish = (choice) => (resolve(choice), dialog.close());
  let matches, active;

  function activate(index) {
    active = Math.max(0, Math.min(index, matches.length - 1));
    [...list.children].forEach((item, at) => item.setAttribute("aria-selected", at === active));
    list.children[active]?.scrollIntoView({ block: "nearest" });
    const label = matches[active]?.label;
    fill(
      byId("label-meaning"),
      label && [h("b", {}, label), example(label), h("p.hint", {}, meaning(label))],
    );
  }

  function draw() {
    const query = search.value.trim().toLowerCase();
    // "cause" should find causal-cause before all else that has the word in its meaning.
    const rank = ({ label }) =>
      [
        label.toLowerCase().split("-").includes(query),
        label.toLowerCase().includes(query),
        meaning(label).toLowerCase().includes(query),
      ].indexOf(true);
    matches = offered.filter((each) => rank(each) >= 0).sort((one, other) => rank(one) - rank(other));
    const kinds = kind ? [kind] : ["rst", "multinuc"];
    if (!matches.length) matches = kinds.map((kind) => ({ label: search.value.trim(), kind, isNew: true }));
    const item = (choice, index) =>
      h(
        `li.${choice.kind === "rst" ? "satellite" : "multinuclear"}`,
        { role: "option", onclick: () => finish(choice), onmousemove: () => activate(index) },
        choice.isNew ? `New label: ${choice.label}` : choice.label,
        choice.kind !== "rst" && h("small", {}, "N + N"),
      );
    fill(list, matches.map(item));
    activate(query ? 0 : matches.findIndex((each) => each.label === current));
  }

  search.value = "";
  search.oninput = draw;
  search.onkeydown = (event) => {
    if (event.key === "Enter") finish(matches[active]);
    else if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else return;
    event.preventDefault();
  };
  dialog.onclose = () => dialog.open || resolve();
  dialog.showModal();
  draw();
  return promise;
}

/** Without a node, the whole document. */
export function showDiagram(node) {
  return withFile("svg", node, (file) => {
    const picture = byId("diagram").querySelector("img");
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(file);
    byId("diagram-title").textContent = node ? extent(node) : "The whole document";
    const buttons = ["svg", "png", "pdf"].map((format) =>
      h("button", { onclick: () => download(format, node) }, `Download ${format.toUpperCase()}`)
    );
    fill(byId("diagram-downloads"), buttons);
    byId("diagram").showModal();
  });
}
