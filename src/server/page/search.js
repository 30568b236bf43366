// The search view: a query, its result and its profile.

import { ask } from "./api.js";
import { canChart, chart } from "./chart.js";
import { fill, html } from "./dom.js";
import { editor } from "./editor.js";
import { counted, duration } from "./format.js";
import { code, tokens } from "./highlight.js";
import { profilePanels } from "./profile.js";
import { ALL, DEFAULT_START, rangePicker } from "./range.js";
import { current, link, rememberTab } from "./route.js";
import { rowsTable } from "./rows.js";
import { copyButton, empty, failure, notice, tabs, withCode } from "./widgets.js";

/** These hold for any log. */
const EXAMPLES = [
  ["*", "The newest events"],
  ["/error|fail/i", "Lines that match a regex"],
  ["timeChart(#source)", "Events over time, by source"],
  ["fieldstats()", "Which fields there are"],
];
/** In an address, what comes before the name of a `?parameter`. */
const PARAM = "?";

/** @type {View} */
export function search(main, params, signal) {
  const range = rangePicker(params.get("start") ?? DEFAULT_START, params.get("end") ?? "");
  const output = html("div", { class: "column" });
  const paramFields = html("span", { class: "row" });
  const values = new Map(Array.from(params).filter(([name]) => name.startsWith(PARAM)));
  let running = new AbortController();

  const paramNames = () => {
    const named = tokens(query.box.value).filter(({ kind, text }) => kind === "tag" && text.startsWith(PARAM));
    return [...new Set(named.map(({ text }) => text))];
  };
  const given = () => Array.from(values).filter(([name, value]) => value && paramNames().includes(name));
  const drawParams = () => {
    const field = (/** @type {string} */ name) => {
      const input = html("input", { value: values.get(name), placeholder: "*", size: 12 });
      input.addEventListener("input", () => values.set(name, input.value));
      return html("label", {}, name, input);
    };
    fill(paramFields, ...paramNames().map(field));
  };
  /** @returns {Question} */
  const question = () => {
    const { start, end } = range.chosen();
    const named = Object.fromEntries(given().map(([name, value]) => [name.slice(PARAM.length), value]));
    return { query: query.box.value, start: start === ALL ? null : start, end: end || null, params: named, tail: true };
  };
  const address = (/** @type {object} */ changes = {}) => {
    const state = { q: query.box.value || "*", ...range.chosen(), ...Object.fromEntries(given()) };
    return link("search", { ...state, tab: current().params.get("tab"), ...changes });
  };

  const run = async () => {
    running.abort();
    running = new AbortController();
    const asked = question();
    const stop = AbortSignal.any([signal, running.signal]);
    output.ariaBusy = "true";
    if (!output.hasChildNodes()) fill(output, html("p", { class: "loading", role: "status" }, "Running…"));
    try {
      const result = await ask("query", stop, { ...asked, views: true });
      fill(output, ...outcome(result, asked, asked.start ? address({ start: ALL, end: "" }) : "", stop));
    } catch (error) {
      if (stop.aborted) return;
      const isShown = query.showFault(asked.query, error);
      fill(output, isShown ? empty("The query did not run", "Its fault is underlined above.") : failure(error));
    }
    output.ariaBusy = "false";
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    if (address() !== location.hash) history.pushState(null, "", address());
    run();
  };

  const query = editor(params.get("q") ?? "", question, signal);
  query.box.addEventListener("input", drawParams);
  drawParams();
  const controls = html(
    "div",
    { class: "row" },
    html("button", { class: "primary" }, "Run"),
    range.element,
    paramFields,
    html(
      "span",
      { class: "keys muted" },
      key("Enter"),
      " runs ",
      key("Shift Enter"),
      " new line ",
      key("Tab"),
      " completes",
    ),
    copyButton("Copy link", () => new URL(address(), location.href).href),
  );
  const form = html("form", { class: "search", onsubmit }, query.element, query.message, controls);
  fill(main, html("h1", { class: "unseen" }, "Search"), form, output);
  query.box.focus();
  if (params.has("q")) run();
  else fill(output, examples());
}

/** @param {string} name */
const key = (name) => html("kbd", {}, name);

function examples() {
  const entry = (/** @type {string[]} */ [q, meaning]) =>
    html("a", { href: link("search", { q }) }, code(q), html("span", { class: "muted" }, meaning));
  return empty("Ask the logs in this pod's memory", html("div", { class: "examples" }, ...EXAMPLES.map(entry)));
}

/**
 * @param {Result} result
 * @param {Question} asked
 * @param {string} wider The address of the same search with no time bound, if it had one.
 * @param {AbortSignal} signal
 */
function outcome(result, asked, wider, signal) {
  const { events, complete, warnings, profile, views } = result;
  const { columns, chart: plotted } = views.layout;
  const rows = views.is_aggregate ? events : events.toReversed();
  const nothing = () =>
    empty("No rows", wider ? html("a", { href: wider }, "Search all events held") : "No event in memory matches.");
  /** @type {[string, () => Node][]} */
  const panels = [["Table", () => (events.length ? rowsTable(rows, columns) : nothing())]];
  if (plotted && canChart(events, plotted)) panels.unshift(["Chart", () => chart(events, plotted, signal)]);
  // The other panels look at the same interval, though time has moved on.
  panels.push(...profilePanels(result, { ...asked, start: profile.start, end: profile.end }, signal));
  const summary = `${counted(events.length, "row")} in ${duration(profile.time_ns)}`;
  return [
    ...warnings.map((warning) => notice("warning", !complete && html("b", {}, "Incomplete: "), ...withCode(warning))),
    tabs(panels, current().params.get("tab"), rememberTab, html("span", { class: "muted", role: "status" }, summary)),
  ];
}
