// Why the hub stays silent, and the automaton as a diagram: the state before, the transitions in the order
// in which they are tried, and the state after.

import { fill, h, heading, number } from "../shared/dom.js";
import { link } from "../shared/router.js";
import { get } from "../shared/server.js";

const VERBS = { obligation: "must speak", permission: "may speak", prohibition: "may not speak" };

export async function rules(page, asked, signal) {
  const { name, sets, file, since, fired, silences } = await get("rules", { name: asked.name }, signal);
  const tabs = sets.map(([set, channels]) =>
    h(
      "a.button",
      {
        href: link("rules", { name: set }),
        "aria-current": set === name && "true",
        title: channels.join(", "),
      },
      set,
    ),
  );
  const norm = (key) => {
    const { mode, who } = file.norms[key];
    return h(`span.norm.${mode}`, { title: key }, `${who.join(", ")} ${VERBS[mode]}`);
  };
  const sources = (rule) => rule.sources ?? file.states;
  const targets = (rule) => (rule.to ? [rule.to] : sources(rule));
  const wings = [wing(file, sources, 0), wing(file, targets, 100)];
  const light = (index) => () => {
    for (const path of page.querySelectorAll("path"))
      path.classList.toggle("lit", path.dataset.rule === String(index));
  };
  const card = (rule, index) =>
    h(
      "li.card",
      { onpointerenter: light(index), onpointerleave: light(), onfocusin: light(index), onfocusout: light() },
      h(
        "div.about",
        h("b", rule.name),
        h("span.quiet", rule.reason),
        fired[rule.name] > 0 &&
          messages(
            { cause: "rule", value: rule.name, words: rule.reason ?? rule.name },
            fired[rule.name],
            since,
          ),
      ),
      h("div.clauses", conditions(rule.when), "→", rule.activate.map(norm)),
      h("small.states", `${rule.sources?.join(", ") ?? "any state"} → ${rule.to ?? "the same state"}`),
    );
  fill(
    page,
    heading(
      "Rules",
      "Counts are of people's messages in the last 7 days, in every channel.",
      tabs.length > 1 && tabs,
    ),
    silent(silences, since),
    h("h2", `The rules “${name}”: the first transition that matches fires`),
    h(
      "div.diagram",
      h("h3", "From"),
      h("h3", "In this order"),
      h("h3", "To"),
      wings[0],
      h("ol", file.transitions.map(card)),
      wings[1],
    ),
    h(
      "p.clauses.quiet",
      file.always && ["Always: ", file.always.map(norm)],
      "A bot with no norm may not speak.",
    ),
  );
}

function messages({ cause, value, words, at_least }, count, since) {
  const noun = cause === "rule" || cause === "shadow" ? "message" : "time"; // one message can have several turns
  const label = `${at_least ? "over " : ""}${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  return h(
    "a.count",
    { href: link("search", { cause, value, since, words }), "aria-label": `${label}: ${words}` },
    label,
  );
}

function silent(causes, since) {
  const item = (each) =>
    h(
      "li",
      h("span", each.words, each.setting && [" ", h("code.tag", each.setting)]),
      each.count > 0 && messages(each, each.count, since),
    );
  const [seen, unseen] = [causes.filter((each) => each.count), causes.filter((each) => !each.count)];
  return h(
    "section.card.silences",
    h("h2", "Why a message got no answer"),
    seen.length ? h("ul", seen.map(item)) : h("p.quiet", "None went unanswered in this time."),
    h(
      "details",
      { open: innerWidth > 760 },
      h("summary.quiet", `${unseen.length} causes did not occur`),
      h("ul.unseen", unseen.map(item)),
    ),
  );
}

function conditions(when = {}) {
  const clauses = Object.entries(when).map(([name, wanted]) =>
    Array.isArray(wanted) ? `${name}: ${wanted.join(" or ")}` : wanted ? name : `not ${name}`,
  );
  return (clauses.length ? clauses : ["anything"]).map((clause) => h("code", clause));
}

/** The states at one side, each joined to its transitions. Everything is placed in hundredths. */
function wing({ states, transitions }, statesOf, outer) {
  const stateAt = (state) => (100 * (states.indexOf(state) + 1)) / (states.length + 1);
  const colour = (state) => `var(--bot-${states.indexOf(state) % 10})`;
  const paths = transitions.flatMap((rule, index) => {
    const y = (100 * (index + 0.5)) / transitions.length;
    return statesOf(rule).map((state) => {
      const d = `M${outer} ${stateAt(state)} C50 ${stateAt(state)} 50 ${y} ${100 - outer} ${y}`;
      return h("path", { d, "data-rule": index, style: { "--colour": colour(state) } });
    });
  });
  return h(
    outer ? "div.wing.after" : "div.wing",
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }, paths),
    states.map((state) =>
      h(
        "span.node",
        { title: state, style: { top: `${stateAt(state)}%`, "--colour": colour(state) } },
        state,
      ),
    ),
  );
}
