// The hub and its bots, as read when a page opens. Nobody is the bot with the empty key.

import { h } from "./dom.js";

const COLOURS = 10;

export const hub = { bots: [] };

export function botName(key) {
  return hub.bots.find((bot) => bot.key === key)?.name ?? (key === "hub" ? "Floorkeeper" : key || "Nobody");
}

export function botColour(key) {
  const index = hub.bots.findIndex((bot) => bot.key === key);
  return index < 0 ? "var(--nobody)" : `var(--bot-${index % COLOURS})`;
}

export const chip = (key) => h("span.chip", { style: { "--colour": botColour(key) } }, botName(key));

export const everyChoice = () => [...hub.bots.map((bot) => bot.key), ""];
