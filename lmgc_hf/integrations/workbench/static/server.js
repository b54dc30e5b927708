// Requests to the server, which keeps no document: each request carries all that it needs.

export async function send(path, body, signal) {
  const isFile = body instanceof Blob;
  const request = {
    method: "POST",
    body: isFile ? body : JSON.stringify(body),
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    signal,
  };
  const answer = await fetch(`workbench/${path}`, request).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Error("The server does not answer. Your work is safe in this browser; try again once it runs.");
  });
  if (answer.ok) return answer;
  if (answer.status === 413) throw new Error("This is larger than the server takes.");
  const { detail } = await answer.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server failed, with status ${answer.status}.`);
}

export const ask = async (...request) => (await send(...request)).json();

const read = async (path) => (await fetch(`workbench/${path}`)).json();

export const [settings, explanations] = await Promise.all([read("settings"), read("static/relations.json")]);
