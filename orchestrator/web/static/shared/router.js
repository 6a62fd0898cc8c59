// An address is `#page?parameters`. Whatever a page needs to be opened again belongs in it.

/** Parameters that are null or undefined are left out. */
export function link(page, parameters = {}) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)));
  return query ? `#${page}?${query}` : `#${page}`;
}

export function current() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export const reopen = () => dispatchEvent(new Event("hashchange"));

/** Opens a page as a new step for Back, or afresh if it is the one shown. */
export function go(page, parameters) {
  const address = link(page, parameters);
  if (location.hash !== address) return location.assign(address);
  history.replaceState(null, "");
  reopen();
}

/** Changes the address of the page shown, without opening it again or adding a step for Back. */
export const amend = (parameters) =>
  history.replaceState(history.state, "", link(current().page, parameters));

/** For the reader's place on a page, which Back returns to. Browsers save it, so it holds nobody's words. */
export const remember = (values) => history.replaceState({ ...history.state, ...values }, "");
export const remembered = () => history.state ?? {};

/** A logged message in its conversation. The channel is for when the message has gone. */
export const messageLink = ({ key, platform, channel }) => link("live", { message: key, platform, channel });
