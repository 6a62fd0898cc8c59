// Builds elements. Strings only ever become text nodes, and the page's policy forbids parsing HTML.

/** `h("p.quiet", {onclick}, "text", child)`. The attributes are optional, and false children are dropped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return fill(node, rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const heading = (title, about, ...tools) =>
  h("header", h("div", h("h1", title), h("p.quiet", about)), h("div.tools", tools));

export const empty = (title, ...more) => h("div.empty", h("strong", title), h("div.quiet", more));

/** `act` runs on Enter or on the form's button, and the browser sends nothing itself. */
export function form(act, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    act();
  };
  return h("form.tools", { onsubmit }, fields);
}

export const number = (value) => value.toLocaleString();
export const percent = (share) => `${Math.round(share * 100)}%`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Empty for an import whose date is unknown. */
export function when(seconds) {
  const date = new Date(seconds * 1000);
  if (!(seconds > 1e9) || Number.isNaN(date.getTime())) return "";
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle: "short", dateStyle: today ? undefined : "medium" });
}

let toastTimer;

export function toast(text, { failed = false } = {}) {
  const node = fill(document.getElementById("toast"), text);
  node.classList.toggle("failed", failed);
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), failed ? 10000 : 5000);
}
