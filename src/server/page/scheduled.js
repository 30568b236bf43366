// The scheduled queries, each with its recent runs.

import { fill, html, stepped } from "./dom.js";
import { ago, clock, duration, length, percent } from "./format.js";
import { code } from "./highlight.js";
import { ALL } from "./range.js";
import { link } from "./route.js";
import { badge, empty, figures, refreshing } from "./widgets.js";

const SAMPLE = `queries:
  - name: errors
    query: level = error | groupBy(service)
    metrics:
      - {name: app_errors_total, type: counter, labels: {service: service}}`;

/** @type {View} */
export function scheduled(main, _, signal) {
  const draw = (/** @type {{ queries: ScheduledQuery[] }} */ { queries }) =>
    queries.length ? queries.map(queryCard) : [none()];
  fill(main, html("h1", {}, "Scheduled queries"), refreshing("queries", signal, draw));
}

const none = () =>
  empty(
    "No query is scheduled",
    html("p", {}, "Try one in ", html("a", { href: "#/search" }, "Search"), ", then add it to the configuration:"),
    html("pre", {}, SAMPLE),
  );

/** @param {ScheduledQuery} query */
function queryCard({ name, query, every_ms, window_ms, metrics, runs }) {
  const last = runs.at(-1);
  const search = link("search", { q: query.trim(), start: window_ms ? ago(window_ms) : ALL });
  const covers = window_ms ? `over the last ${length(window_ms)}` : "over new events";
  const about = html(
    "div",
    { class: "about" },
    html(
      "div",
      { class: "row" },
      html("h2", {}, name),
      last && badge(last.outcome),
      html("span", { class: "muted" }, `every ${length(every_ms)}, ${covers}`),
      html("a", { class: "aside", id: `search-${name}`, href: search }, "Open in search"),
    ),
    html("pre", {}, code(query)),
    html(
      "div",
      { class: "row" },
      ...metrics.map(({ name, type }) => html("span", { class: "metric" }, html("code", {}, name), type)),
    ),
  );
  const recent = last ? history(name, runs, last) : html("p", { class: "muted" }, "Waiting for its first run.");
  return html("section", { class: "card scheduled", "aria-label": name }, about, recent);
}

/**
 * @param {string} name
 * @param {RunSummary[]} runs
 * @param {RunSummary} last
 */
function history(name, runs, last) {
  const times = runs.map((run) => run.time_ns).sort((one, other) => one - other);
  const median = times[Math.ceil(times.length / 2) - 1];
  const longest = times[times.length - 1];
  // One slow run, such as the first, must not flatten all the others.
  const top = Math.min(longest, median * 4) || 1;
  const links = runs.map((run, index) => {
    const { id, outcome, time_ns, skip_rate } = run;
    const title = `${clock(id / 1000)} UTC: ${outcome}, ${duration(time_ns)}, skip rate ${percent(skip_rate)}`;
    const onkeydown = (/** @type {KeyboardEvent} */ event) => links[stepped(event, index, runs.length) ?? -1]?.focus();
    return html(
      "a",
      { href: link("run", { id }), id: `run-${id}`, title, tabindex: run === last ? 0 : -1, onkeydown },
      html(
        "span",
        {},
        html("i", { class: `${outcome} ${time_ns > top ? "cut" : ""}`, "--size": Math.min(1, time_ns / top) }),
      ),
      html("span", {}, html("i", { class: "skip", "--size": skip_rate })),
    );
  });
  const good = runs.filter((run) => run.outcome === "ok").length;
  return html(
    "div",
    { class: "history" },
    figures([
      ["Last run", duration(last.time_ns)],
      ["Median", duration(median)],
      ["Slowest", duration(longest)],
      ["Skip rate", percent(last.skip_rate)],
      ["Ok", html("span", { class: good < runs.length && "bad" }, `${good} of ${runs.length}`)],
    ]),
    html("div", { class: "runs", role: "group", "aria-label": `Runs of ${name}` }, ...links),
    html("div", { class: "scale", "aria-hidden": "true" }, html("span", {}, "duration"), html("span", {}, "skip rate")),
    html("div", { class: "latest" }, `last run at ${clock(last.id / 1000)} UTC`),
  );
}
