// Signs in, and shows the page that the address names.

import { charts } from "./charts.js";
import { fill, h } from "./dom.js";
import { SignedOut, chip, get, hub, report } from "./hub.js";
import { live } from "./live.js";
import { playground } from "./playground.js";
import { review } from "./review.js";
import { rules } from "./rules.js";
import { search } from "./search.js";

const pages = new Map(Object.entries({ live, review, charts, search, rules, playground }));
const byId = (id) => document.getElementById(id);

let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [asked, query] = location.hash.slice(1).split("?");
  const name = pages.has(asked) ? asked : "live";
  Object.assign(hub, await get("hub", {}, signal));
  byId("login").hidden = true;
  byId("app").hidden = false;
  for (const anchor of document.querySelectorAll("aside nav a")) {
    anchor.ariaCurrent = anchor.hash === `#${name}` ? "page" : null;
    if (anchor.ariaCurrent) document.title = `${anchor.textContent} · Floorkeeper`;
  }
  fill(
    byId("roster"),
    hub.bots.map((bot) => h("li", chip(bot.key))),
  );
  fill(
    byId("source"),
    hub.live ? `Serving ${hub.platforms.join(", ") || "nothing yet"}` : "Reading the database",
  );
  const page = h(`section.page.${name}`);
  fill(document.querySelector("main"), page);
  await pages.get(name)(page, Object.fromEntries(new URLSearchParams(query)), signal);
}

function signOut() {
  visit.abort();
  sessionStorage.removeItem("token");
  fill(document.querySelector("main"));
  byId("app").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  fill(byId("login-fault"));
  show().catch((error) => {
    if (error instanceof SignedOut) fill(byId("login-fault"), "That is not the login token.");
    report(error);
  });
});
byId("leave").addEventListener("click", signOut);
addEventListener("signedout", signOut);
addEventListener("hashchange", () => show().catch(report));
show().catch(report);
