// Documents and their histories, in the browser's own database.
//
// A work is `{ id, name, revision, updated, draft, options, steps, at }`. Each step is an answer of the
// server, and is stored apart, so that saving an edit writes only that step.

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

export const otherTabs = new BroadcastChannel("lmgc-workbench");

const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

let database;

async function begin(mode) {
  if (!database) {
    const opening = indexedDB.open("lmgc-workbench", 1);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("works", { keyPath: "id" });
      opening.result.createObjectStore("steps");
    };
    database = done(opening);
  }
  const transaction = (await database).transaction(["works", "steps"], mode);
  return { transaction, works: transaction.objectStore("works"), steps: transaction.objectStore("steps") };
}

const stepsOf = (id) => IDBKeyRange.bound([id], [id, []]);

/** Every work without its steps, the latest first. */
export async function list() {
  const { works } = await begin("readonly");
  return (await done(works.getAll())).sort((one, other) => other.updated - one.updated);
}

export async function load(id) {
  const { works, steps } = await begin("readonly");
  const [work, stored] = await Promise.all([done(works.get(id)), done(steps.getAll(stepsOf(id)))]);
  const byKey = new Map(stored.map((step) => [step.key, step]));
  return work && { ...work, steps: work.steps.map((key) => byKey.get(key)) };
}

/** If another tab has changed the work since this one read it, this one becomes a copy, and says so. */
export async function save(work) {
  const { transaction, works, steps } = await begin("readwrite");
  const before = await done(works.get(work.id));
  const isCopy = Boolean(before) && before.revision !== work.revision;
  if (isCopy) Object.assign(work, { id: newId(), name: `${work.name} (copy)` });
  const stale = new Set(before && !isCopy ? before.steps : []);
  for (const step of work.steps) if (!stale.delete(step.key)) steps.put(step, [work.id, step.key]);
  for (const key of stale) steps.delete([work.id, key]);
  const revision = work.revision;
  Object.assign(work, { revision: newId(), updated: Date.now() });
  works.put({ ...work, steps: work.steps.map((step) => step.key) });
  await done(transaction).catch((error) => {
    work.revision = revision;
    throw error;
  });
  otherTabs.postMessage(work.id);
  return isCopy;
}

export async function remove(id) {
  const { transaction, works, steps } = await begin("readwrite");
  works.delete(id);
  steps.delete(stepsOf(id));
  await done(transaction);
}
