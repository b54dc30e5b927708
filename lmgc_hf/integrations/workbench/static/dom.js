// Building elements. Strings only ever become text nodes, so a user's text cannot turn into markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.note.wide", { title, onclick }, ...children)`. False and missing children are left out. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function toggle(element, classes) {
  for (const [name, isOn] of Object.entries(classes)) element.classList.toggle(name, Boolean(isOn));
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const numbers = ({ start, end }) => end - start > 1 ? `${start + 1}–${end}` : `${end}`;

export const extent = (range) => `${range.end - range.start > 1 ? "EDUs" : "EDU"} ${numbers(range)}`;

/** Scroll its pane, unless it can be seen already. */
export function bringIntoView(element) {
  const pane = element?.closest(".scrolls");
  if (!pane) return;
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}
