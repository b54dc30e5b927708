// Opening, parsing, editing and saving documents. A request belongs to its work, whichever is on the screen.

import { announce, desk, showWork } from "./desk.js";
import { ask, send, settings } from "./server.js";
import { busy, complain, tell } from "./status.js";
import * as store from "./store.js";
import { count, h } from "./dom.js";

const MOST_STEPS = 100;
const UNNAMED = "Untitled";
const DEFAULT_OPTIONS = { scope: settings.scopes[0], labels: "fine", signals: settings.signals };

const queues = new Map(); // Each work's edits run in order, so that one can type ahead.
const parses = new WeakMap();
let openings = Promise.resolve();

export function newWork(draft, name = UNNAMED) {
  return { id: store.newId(), name, draft, options: DEFAULT_OPTIONS, steps: [], at: -1 };
}

export async function save(work) {
  try {
    if (await store.save(work)) tell(`Another tab changed this document, so yours is now “${work.name}”.`);
  } catch (error) {
    complain(`This browser cannot keep your work, so download it before you leave. (${error?.message})`);
  }
  if (work === desk.work) announce("status");
}

export async function openStored(id) {
  const work = [...queues.keys()].find((each) => each.id === id) ?? await store.load(id).catch(() => null);
  if (work) {
    showWork(work);
    tell("");
  }
  return Boolean(work);
}

store.otherTabs.onmessage = async ({ data: id }) => {
  const work = desk.work;
  if (work?.id !== id) return;
  await enqueue(work, async () => {
    const stored = await store.load(id);
    if (work.id !== id) return; // It has become a copy meanwhile.
    Object.assign(work, stored);
    if (work === desk.work) showWork(work, { isEdit: true });
  });
};

function enqueue(work, job) {
  const queue = (queues.get(work) ?? Promise.resolve()).then(job).catch((error) => {
    if (error.name !== "AbortError") complain(error.message);
    if (work === desk.work) announce("status");
  });
  queues.set(work, queue);
  return queue.then(() => queues.get(work) === queue && queues.delete(work));
}

async function addStep(work, step, action, focus) {
  const steps = [...work.steps.slice(0, work.at + 1), { ...step, action, key: store.newId() }];
  work.steps = steps.slice(-MOST_STEPS);
  await moveTo(work, work.steps.length - 1, action, focus);
  if (step.notes.length) complain(step.notes.join(" "), "note");
}

async function moveTo(work, at, action, focus) {
  Object.assign(work, { at, options: work.steps[at].options });
  const saved = save(work);
  if (work === desk.work) {
    showWork(work, { isEdit: true, focus });
    const changed = [...desk.changed].filter((node) => node.children.length).length;
    tell(changed ? `${action}. ${count(changed, "relation")} changed.` : `${action}.`);
  }
  await saved;
}

/** What the server needs to know of a work. */
const request = (work) => ({ key: work.id, options: work.options, state: work.steps[work.at]?.state });

/** Its first few words, up to any punctuation. */
const nameOf = (text) =>
  text.match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}'’ -]{0,39}/u)?.[0].split(" ", 6).join(" ").trim() ?? UNNAMED;

/** Parse the text that is being written. A parse that is still running gives way. */
export function parseDraft() {
  const work = desk.work;
  const text = work.draft;
  if (!text.trim()) return complain("Write or paste some text first, or open a file.");
  parses.get(work)?.abort();
  const parse = new AbortController();
  parses.set(work, parse);
  return enqueue(work, async () => {
    const step = await busy("Parsing…", ask("parse", { ...request(work), text }, parse.signal));
    if (work.name === UNNAMED) work.name = nameOf(text);
    if (work.draft === text) work.draft = null;
    await addStep(work, step, "Parsed");
  });
}

export function setDraft(text) {
  const hasSwitched = (desk.work.draft === null) !== (text === null);
  desk.work.draft = text;
  if (text === null) {
    parses.get(desk.work)?.abort();
    desk.work.options = desk.work.steps[desk.work.at].options;
  }
  if (hasSwitched) showWork(desk.work);
  return save(desk.work);
}

/** Each file becomes a document of its own. */
export function openFiles(files) {
  const options = desk.tree ? DEFAULT_OPTIONS : desk.work.options;
  for (const file of files) {
    openings = openings.then(async () => {
      const work = newWork(null, file.name.replace(/(?<=.)\.[^.]*$/, ""));
      const query = new URLSearchParams({ name: file.name, key: work.id, ...options });
      const step = await busy(`Opening ${file.name}…`, ask(`open?${query}`, file));
      showWork(work);
      await addStep(
        work,
        step,
        step.state.annotated ? `Opened ${file.name} as it is annotated` : `Parsed ${file.name}`,
      );
    }).catch((error) =>
      complain(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`)
    );
  }
}

const edusOf = (step) => `${step.state.document.edus.map((edu) => edu.start)}`;

/** Make an edit of `lmgc_hf.document.editing`. `values` may be a function of the document as the
 * edits before this one leave it. `focus` is what to select afterwards. */
export function edit(action, name, values = {}, { focus, options } = {}) {
  const work = desk.work;
  const seen = work.steps[work.at];
  return enqueue(work, async () => {
    if (!options && edusOf(seen) !== edusOf(work.steps[work.at])) {
      throw new Error("The EDUs changed while this edit waited, so it was not made.");
    }
    const body = { ...request(work), options: { ...work.options, ...options }, edit: name };
    body.values = typeof values === "function" ? values(body.state.document) : values;
    await addStep(work, await busy("Repairing the tree…", ask("edit", body)), action, focus);
  });
}

export function setOptions(options) {
  const work = desk.work;
  if (work.draft === null) return edit("Parsed with other options", "repair", {}, { options });
  work.options = { ...work.options, ...options };
  if (busy.includes("Parsing…")) parseDraft();
  return save(work);
}

/** Undo with -1, and redo with 1. */
export function travel(by) {
  const work = desk.work;
  return enqueue(work, () => {
    if (!work.steps[work.at + by]) return;
    const { action } = work.steps[Math.max(work.at, work.at + by)];
    return moveTo(work, work.at + by, `${by < 0 ? "Undone" : "Redone"}: ${action}`);
  });
}

export const parsersTree = () => busy("Parsing…", ask("edit", { ...request(desk.work), edit: "reparse" }));

/** The document, or the node over `range`, as a file. It waits for the edits before it. */
export function withFile(format, range, use) {
  const work = desk.work;
  return enqueue(work, async () => {
    const node = range && [range.start, range.end];
    const answer = await busy("Writing…", send("write", { ...request(work), name: work.name, format, node }));
    const notes = JSON.parse(answer.headers.get("X-Notes"));
    if (notes.length) complain(notes.join(" "), "note");
    const type = format === "svg" ? "image/svg+xml" : "application/octet-stream";
    use(
      new Blob([await answer.blob()], { type }),
      `${work.name}${range ? ` ${range.start + 1}-${range.end}` : ""}.${format}`,
    );
  });
}

export function download(format, range) {
  return withFile(format, range, (file, name) => {
    const href = URL.createObjectURL(file);
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
