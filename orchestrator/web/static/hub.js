// Talks to the server, and knows the bots. Nobody is the bot with the empty key.

import { h, toast } from "./dom.js";

const COLOURS = 10;

export const hub = { bots: [] };

export class SignedOut extends Error {}

async function call(path, options) {
  const token = sessionStorage.getItem("token");
  if (!/^[ -~]+$/.test(token ?? "")) throw new SignedOut();
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("Floorkeeper cannot be reached.");
  });
  if (response.status === 401) throw new SignedOut();
  if (response.ok) return response.json();
  const fault = await response.json().catch(() => ({}));
  throw new Error(fault.error ?? `The server answered ${response.status}.`);
}

export function get(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return call(`${path}?${new URLSearchParams(given)}`, { signal });
}

export const post = (path, body = {}) => call(path, { method: "POST", body: JSON.stringify(body) });

export function report(error) {
  if (error instanceof SignedOut) dispatchEvent(new Event("signedout"));
  else if (error.name !== "AbortError") toast(error.message);
}

/** Runs now, and again while the page is open and visible. A failure does not stop it. */
export async function every(seconds, signal, refresh) {
  for (let first = true; !signal.aborted; first = false) {
    if (first || !document.hidden) await refresh().catch(report);
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
  }
}

export function botName(key) {
  return hub.bots.find((bot) => bot.key === key)?.name ?? (key === "hub" ? "Floorkeeper" : key || "Nobody");
}

export function botColour(key) {
  const index = hub.bots.findIndex((bot) => bot.key === key);
  return index < 0 ? "var(--nobody)" : `var(--bot-${index % COLOURS})`;
}

export const chip = (key) => h("span.chip", { style: { "--colour": botColour(key) } }, botName(key));

export const everyChoice = () => [...hub.bots.map((bot) => bot.key), ""];
