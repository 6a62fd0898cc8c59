// Builds the tree that the server made of a bot's Markdown.

import { h } from "./dom.js";

const TAGS = new Set(
  "a blockquote br code em h4 hr li ol p pre s span strong table tbody td th thead tr ul".split(" "),
);

export const markdown = (nodes) => h("div.markdown", { dir: "auto" }, nodes.map(build));

function build(node) {
  if (typeof node === "string") return node;
  const { tag, href, start, children } = node;
  const link = href && { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return h(TAGS.has(tag) ? tag : "span", { ...link, start }, children.map(build));
}
