// The bots, and what each has been taught. Each view is a module in `roster/`.

import { fill, h, heading } from "../shared/dom.js";
import { tabs } from "../shared/parts.js";
import { link } from "../shared/router.js";
import { get } from "../shared/server.js";
import { asker } from "./roster/asker.js";
import { botList, botView, messageView } from "./roster/bots.js";
import { confusions, uncovered } from "./roster/gaps.js";
import { lessons } from "./roster/lessons.js";

const VIEWS = { bots: "Bots", confusions: "Confused", uncovered: "Not covered", lessons: "Lessons" };

export async function roster(page, { view = "bots", bot, message }, signal) {
  const views = tabs(VIEWS, view, (view) => link("roster", { view }));
  const body = h("div.stack");
  fill(page, heading("Roster", "Who answers what, and how to teach them.", views), body);
  if (view === "confusions") return confusions(body, signal);
  if (view === "uncovered") return uncovered(body, signal);
  if (view === "lessons") return fill(body, await lessons(null, signal));
  if (message) return fill(body, await messageView(message, signal));
  const { bots, workspaces } = await get("roster", {}, signal);
  const ask = asker(workspaces);
  if (bot) return fill(body, await botView(bot, bots, ask, signal));
  fill(body, ask.node, botList(bots));
}
