// Telling the user what is going on, and what went wrong.

import { byId, fill, h } from "./dom.js";

const running = [];
let latest = "";

function draw() {
  document.body.setAttribute("aria-busy", running.length > 0);
  byId("status").textContent = running.at(-1) ?? latest;
}

export function tell(message) {
  latest = message;
  draw();
}

/** Show the message until the promise is settled. */
export async function busy(message, promise) {
  running.push(message);
  draw();
  try {
    return await promise;
  } finally {
    running.splice(running.indexOf(message), 1);
    draw();
  }
}

busy.includes = (message) => running.includes(message);

/** An `error` or a `note`. It stays until it is closed, or until the user goes on. */
export function complain(message, kind = "error") {
  const alerts = byId("alerts");
  if ([...alerts.children].some((each) => each.firstChild.textContent === message)) return;
  const close = h("button.quiet", { "aria-label": "Close", onclick: () => alert.remove() }, "✕");
  const alert = h(`div.alert.${kind}`, { role: "alert" }, h("span", {}, message), close);
  alerts.append(alert);
}

export const clearAlerts = () => fill(byId("alerts"));
