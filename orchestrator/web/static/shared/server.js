// Talks to the server, and says when it cannot be reached.

import { toast } from "./dom.js";

const PATIENCE_SECONDS = 10;

export class SignedOut extends Error {}
export class Unreachable extends Error {}

/** The server's answer, as a `Response`. A refusal becomes an error with the server's own words. */
export async function request(path, options = {}) {
  const token = sessionStorage.getItem("token");
  if (!/^[ -~]+$/.test(token ?? "")) throw new SignedOut();
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
    if (error.name === "AbortError") throw error;
  });
  const fault = response?.ok ? {} : await response?.json().catch(() => null);
  const reached = Boolean(fault) || response?.status <= 500; // a proxy answers 502 to 504 in its own words
  document.getElementById("offline").hidden = reached;
  document.body.classList.toggle("offline", !reached);
  if (!reached) throw new Unreachable("Floorkeeper cannot be reached.");
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error(fault?.error ?? `The server answered ${response.status}.`);
  return response;
}

/** Parameters that are null or undefined are left out. */
export async function get(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  const limits = [AbortSignal.timeout(PATIENCE_SECONDS * 1000), signal].filter(Boolean);
  const response = await request(`${path}?${new URLSearchParams(given)}`, {
    signal: AbortSignal.any(limits),
  });
  return response.json();
}

export async function post(path, body = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** For an act that failed. A page that fails to open just throws, and the shell shows why. */
export function report(error) {
  if (error instanceof SignedOut) dispatchEvent(new Event("signedout"));
  else if (error.name !== "AbortError") toast(error.message, { failed: true });
}

/** Runs now, and again while the page is open and visible. Only a failure of the first run stops it. */
export async function every(seconds, signal, refresh) {
  await refresh();
  while (!signal.aborted) {
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
    if (signal.aborted || document.hidden) continue;
    await refresh().catch((error) => error instanceof Unreachable || report(error));
  }
}
