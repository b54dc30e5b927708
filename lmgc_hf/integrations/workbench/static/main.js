// The frame of the page: its bar, its menus, the text being written, and files that are dropped on it.

import { desk, foldTo, on, showWork } from "./desk.js";
import { byId, count, fill, h } from "./dom.js";
import "./text_pane.js";
import "./tree_pane.js";
import "./contents.js";
import "./key.js";
import { agreement } from "./inspector.js";
import { settings } from "./server.js";
import { clearAlerts, tell } from "./status.js";
import * as store from "./store.js";
import * as works from "./works.js";

const EXAMPLE = `The server crashed. As a result, we lost the data that we had collected.

Although it was late, we kept working to rebuild the tables. If you still have a copy, please send it to us, \
because the report is due on Friday.`;

const draft = byId("draft");

/** A click on this button closes its menu, and clears what was said about the action before. */
function onClick(element, act) {
  element.addEventListener("click", (event) => {
    element.closest("[popover]")?.hidePopover();
    clearAlerts();
    act(event);
  });
  return element;
}

on("work", () => {
  const { work, tree } = desk;
  const wasWriting = document.body.classList.contains("writing");
  document.body.classList.toggle("writing", !tree);
  if (wasWriting && tree) byId("tree").focus();
  byId("back").hidden = byId("retext").hidden = !work.steps.length;
  if (!tree && draft.value !== (work.draft ?? "")) draft.value = work.draft ?? "";
  if (!tree) tell("");
  drawLength();
});

on("status", () => {
  const { work, tree, rival, changed } = desk;
  history.replaceState(null, "", `#${work.id}`);
  document.title = `${work.name} · RST workbench`;
  if (document.activeElement !== byId("name")) byId("name").value = work.name;
  for (const input of byId("options").querySelectorAll("input")) {
    input.checked = `${work.options[input.name]}` === input.value;
  }
  for (const each of document.querySelectorAll(".needs-tree")) each.disabled = !tree;
  byId("undo").disabled = !tree || work.at < 1;
  byId("redo").disabled = !tree || work.at === work.steps.length - 1;
  byId("next-change").hidden = !changed.size && !rival;
  byId("next-change").firstChild.data = rival ? "Next difference" : "Next change";
  byId("compare").setAttribute("aria-pressed", Boolean(rival));
  byId("agreement").textContent = rival ? agreement() : "";
});

// The text

function drawLength() {
  const length = [...draft.value].length;
  byId("length").textContent = `${count(length, "character")} of ${
    settings.maxCharacters.toLocaleString("en")
  }`;
  byId("length").classList.toggle("over", length > settings.maxCharacters);
}

draft.addEventListener("input", () => {
  works.setDraft(draft.value);
  drawLength();
});
draft.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) byId("parse").click();
});
onClick(byId("parse"), works.parseDraft);
onClick(byId("back"), () => works.setDraft(null));
onClick(byId("edit-text"), () => {
  works.setDraft(desk.tree.source);
  draft.focus();
});
byId("name").addEventListener("change", ({ target }) => {
  desk.work.name = target.value.trim() || desk.work.name;
  target.blur();
  works.save(desk.work);
});

// Documents and files

function startWriting(text) {
  showWork(works.newWork(text));
  draft.focus();
}

async function drawDocuments() {
  const item = ({ id, name, updated }) => {
    const when = new Date(updated).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    const open = h(
      "button",
      { "aria-current": id === desk.work.id },
      h("span", {}, name),
      h("small", {}, when),
    );
    const onclick = async () => {
      if (!confirm(`Delete “${name}” and its corrections from this browser?`)) return;
      await store.remove(id);
      if (id === desk.work.id) startWriting("");
      drawDocuments();
    };
    const remove = h("button.quiet", { "aria-label": `Delete ${name}`, title: "Delete", onclick }, "✕");
    return h("li", {}, onClick(open, () => works.openStored(id)), remove);
  };
  fill(byId("stored"), (await store.list()).map(item));
}

byId("documents").addEventListener("beforetoggle", ({ newState }) => newState === "open" && drawDocuments());
onClick(byId("new"), () => startWriting(""));
for (const each of document.querySelectorAll(".opens-files")) onClick(each, () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => {
  works.openFiles([...target.files]);
  target.value = ""; // Or the same file could not be opened twice.
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    clearAlerts();
    works.openFiles([...event.dataTransfer.files]);
  });
}

fill(
  byId("downloads"),
  Object.entries(settings.formats).map(([format, use]) =>
    onClick(h("button", {}, h("span", {}, format), h("small", {}, use)), () => works.download(format))
  ),
);

// The parser, and the panes

byId("signals").hidden = !settings.signals;
byId("scopes").hidden = settings.scopes.length < 2;
byId("options").addEventListener(
  "change",
  ({ target }) =>
    works.setOptions({ [target.name]: target.name === "signals" ? target.value === "true" : target.value }),
);
onClick(byId("reparse"), () => works.edit("Parsed anew over the same EDUs", "reparse"));
onClick(byId("resegment"), () => works.edit("Parsed anew from the text", "resegment"));
for (const each of document.querySelectorAll("[data-level]")) each.onclick = () => foldTo(each.dataset.level);

for (const tab of document.querySelectorAll("[data-tab]")) {
  tab.addEventListener("click", () => {
    document.body.dataset.pane = tab.dataset.tab;
    if (tab.dataset.tab !== "tree") document.body.dataset.side = tab.dataset.tab;
  });
}

addEventListener("hashchange", () => works.openStored(location.hash.slice(1)));

const [latest] = await store.list().catch(() => []);
const hasOpened = await works.openStored(location.hash.slice(1)) ||
  (latest && await works.openStored(latest.id));
if (!hasOpened) startWriting(EXAMPLE);
