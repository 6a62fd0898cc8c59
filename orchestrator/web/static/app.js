// Signs in, and shows the page that the address names.

import { live } from "./pages/live.js";
import { playground } from "./pages/playground.js";
import { progress } from "./pages/progress.js";
import { review } from "./pages/review.js";
import { roster } from "./pages/roster.js";
import { rules } from "./pages/rules.js";
import { search } from "./pages/search.js";
import { tryOut } from "./pages/try.js";
import { chip, hub } from "./shared/bots.js";
import { empty, fill, h } from "./shared/dom.js";
import { current, link, reopen } from "./shared/router.js";
import { SignedOut, Unreachable, get } from "./shared/server.js";

/** `open(node, parameters, signal)` fills the node. The signal is aborted when the page is left. */
const PAGES = [
  { name: "live", title: "Live", open: live },
  { name: "review", title: "Review", open: review },
  { name: "roster", title: "Roster", open: roster },
  { name: "try", title: "Try", open: tryOut },
  { name: "progress", title: "Progress", open: progress },
  { name: "search", title: "Search", open: search },
  { name: "rules", title: "Rules", open: rules },
  { name: "playground", title: "Playground", open: playground },
];
const RETRY_SECONDS = 2;

const byId = (id) => document.getElementById(id);
const [main, nav] = [document.querySelector("main"), document.querySelector("aside nav")];

let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const asked = current();
  const page = PAGES.find(({ name }) => name === asked.page) ?? PAGES[0];
  if (asked.page !== page.name) history.replaceState(null, "", link(page.name, asked.parameters));
  try {
    Object.assign(hub, await get("hub", {}, signal));
    showShell(page);
    const node = h(`section.page.${page.name}`);
    fill(main, node);
    main.scrollTop = 0;
    main.focus();
    await page.open(node, asked.parameters, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof SignedOut) return signOut();
    showShell(page);
    showFailure(page, error);
    if (error instanceof Unreachable) setTimeout(() => signal.aborted || show(), RETRY_SECONDS * 1000);
  }
}

function showShell(shown) {
  byId("login").hidden = true;
  byId("app").hidden = false;
  document.title = `${shown.title} · Floorkeeper`;
  for (const anchor of nav.children) anchor.ariaCurrent = anchor.hash === link(shown.name) ? "page" : null;
  fill(
    byId("bots"),
    hub.bots.map((bot) => h("li", chip(bot.key))),
  );
  fill(
    byId("source"),
    hub.live ? `Serving ${hub.platforms.join(", ") || "nothing yet"}` : "Reading the database",
  );
}

function showFailure(page, error) {
  const ways = h(
    "span.choices",
    h("button", { onclick: reopen }, "Try again"),
    location.hash.includes("?") && h("a.button", { href: link(page.name) }, `Go to ${page.title}`),
  );
  fill(main, h("div", { role: "alert" }, empty("This page could not be shown", error.message, ways)));
}

function signOut() {
  visit.abort();
  sessionStorage.removeItem("token");
  fill(main);
  byId("app").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
}

byId("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  fill(byId("login-fault"));
  await show();
  if (!sessionStorage.getItem("token")) fill(byId("login-fault"), "That is not the login token.");
});
byId("skip").addEventListener("click", () => main.focus());
byId("leave").addEventListener("click", signOut);
addEventListener("signedout", signOut);
addEventListener("hashchange", show);
fill(
  nav,
  PAGES.map(({ name, title }) => h("a", { href: link(name) }, title)),
);
show();
