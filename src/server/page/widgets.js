// The parts that views share.

import { ask } from "./api.js";
import { fill, html, stepped } from "./dom.js";

/** @import { Child } from "./dom.js" */

const REFRESH_MS = 2000;
/** How many refreshes in a row may be left out for the user's sake. */
const MAX_HELD = 5;

/**
 * @param {"error" | "warning"} kind
 * @param {Child[]} content
 */
export const notice = (kind, ...content) =>
  html("div", { class: `notice ${kind}`, role: kind === "error" ? "alert" : "status" }, ...content);

/** @param {string} text In which backquotes go round code. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

/** @param {unknown} error */
export const failure = (error) => notice("error", ...withCode(error instanceof Error ? error.message : String(error)));

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => html("div", { class: "empty" }, html("h2", {}, title), ...advice);

/** @param {Outcome} outcome */
export const badge = (outcome) => html("span", { class: `badge ${outcome}` }, outcome);

/**
 * @param {string} title
 * @param {Child[]} content
 */
export const card = (title, ...content) => html("section", { class: "card" }, html("h2", {}, title), ...content);

/** @param {[label: string, value: Child, note?: Child][]} entries */
export const figures = (entries) =>
  html(
    "dl",
    { class: "figures" },
    ...entries.map(([label, value, note]) =>
      html("div", {}, html("dt", {}, label), html("dd", {}, value, note && html("small", {}, note))),
    ),
  );

/**
 * A cell takes its column's class.
 * @param {[heading: Child, className?: string][]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const headings = columns.map(([heading, name]) => html("th", { scope: "col", class: name }, heading));
  const row = (/** @type {Child[]} */ cells) =>
    html("tr", {}, ...cells.map((cell, index) => html("td", { class: columns[index][1] }, cell)));
  const body = html("tbody", {}, ...rows.map(row));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body));
}

/**
 * Returns one bar in coloured parts, with its legend.
 * @param {[label: string, amount: number, colour: string][]} parts
 * @param {(amount: number) => string} format
 * @param {number} whole What the full width stands for.
 */
export function stack(parts, format, whole) {
  const pieces = parts.map(([, amount, colour]) => html("i", { "--size": amount / (whole || 1), "--colour": colour }));
  const entries = parts.map(([label, amount, colour]) =>
    html("li", { "--colour": colour }, label, html("b", {}, format(amount))),
  );
  return html("div", {}, html("div", { class: "stack" }, ...pieces), html("ul", { class: "legend" }, ...entries));
}

/** @param {number} index */
export const colour = (index) => `var(--series-${index % 8})`;

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      // Over plain HTTP to anything but localhost, a page has no clipboard.
      prompt("Copy this:", text());
    }
  };
  const button = html("button", { type: "button", onclick: copy, "aria-live": "polite" }, label);
  return button;
}

/**
 * Shows a placeholder, and then the content or why there is none.
 * @param {Promise<Child[]>} content
 */
export function eventually(content) {
  const place = html("div", { class: "column" }, html("p", { class: "loading", role: "status" }, "Loading…"));
  content.then(
    (children) => fill(place, ...children),
    (error) => fill(place, failure(error)),
  );
  return place;
}

/**
 * A panel is made when it is first shown.
 * @param {[title: string, make: () => Node][]} panels
 * @param {string | null} first The title to start on, if it is there.
 * @param {(title: string) => void} onchange
 * @param {Child} aside
 */
export function tabs(panels, first, onchange, aside) {
  /** @type {Node[]} */
  const made = [];
  const panel = html("div", { role: "tabpanel" });
  const show = (/** @type {number} */ shown) => {
    buttons.forEach((button, index) => {
      button.ariaSelected = String(index === shown);
      button.tabIndex = index === shown ? 0 : -1;
    });
    panel.ariaLabel = panels[shown][0];
    made[shown] ??= panels[shown][1]();
    fill(panel, made[shown]);
  };
  const choose = (/** @type {number | undefined} */ index) => {
    if (index === undefined) return;
    show(index);
    buttons[index].focus();
    onchange(panels[index][0]);
  };
  const buttons = panels.map(([title], index) => {
    const onkeydown = (/** @type {KeyboardEvent} */ event) => choose(stepped(event, index, panels.length));
    return html("button", { role: "tab", onclick: () => choose(index), onkeydown }, title);
  });
  const start = panels.findIndex(([title]) => title === first);
  show(Math.max(0, start));
  const bar = html("div", { class: "tabs" }, html("div", { role: "tablist" }, ...buttons), aside);
  return html("div", { class: "column" }, bar, panel);
}

/**
 * Draws a report, and again whenever it changes. The last good one stays up, greyed, while the daemon is away.
 * @template Report
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(report: Report) => Child[]} draw
 */
export function refreshing(path, signal, draw) {
  const problem = html("div", { class: "column" });
  const content = html("div", { class: "column" });
  let drawn = "";
  let held = 0;
  const refresh = async () => {
    if (signal.aborted) return;
    try {
      if (!drawn || !document.hidden) redraw(await ask(path, signal));
      fill(problem);
    } catch (error) {
      const latest = failure(error);
      if (problem.textContent !== latest.textContent) fill(problem, latest);
    }
    content.classList.toggle("stale", problem.hasChildNodes());
    setTimeout(refresh, REFRESH_MS);
  };
  const redraw = (/** @type {Report} */ report) => {
    // What the user is selecting or pointing at must hold still.
    const selection = getSelection();
    const isSelecting = selection?.type === "Range" && content.contains(selection.anchorNode);
    if ((isSelecting || content.querySelector(".runs:hover")) && held++ < MAX_HELD) return;
    if (drawn === JSON.stringify(report)) return;
    drawn = JSON.stringify(report);
    held = 0;
    const focused = content.contains(document.activeElement) ? document.activeElement?.id : "";
    fill(content, ...draw(report));
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  };
  refresh();
  return html("div", { class: "column" }, problem, content);
}
