// A result as a table.

import { fill, html } from "./dom.js";
import { count, moment, visible } from "./format.js";
import { table } from "./widgets.js";

const PAGE_ROWS = 200;
const TIMES = ["@timestamp", "_bucket"];
const LINE = "@rawstring";
const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;

/**
 * @param {Row} row
 * @param {string} field
 */
export const textOf = (row, field) => (Object.hasOwn(row, field) ? String(row[field] ?? "") : "");

/**
 * Returns a line that opens to show the event's fields.
 * @param {Row} row
 */
function line(row) {
  const fields = html("dl", { class: "fields" });
  const entry = (/** @type {string} */ name) => [
    html("dt", {}, visible(name)),
    html("dd", {}, visible(textOf(row, name))),
  ];
  const ontoggle = () => fill(fields, ...Object.keys(row).flatMap((name) => (name === LINE ? [] : entry(name))));
  return html("details", { ontoggle }, html("summary", {}, visible(textOf(row, LINE))), fields);
}

/**
 * @param {Row[]} rows
 * @param {string[]} fields
 */
export function rowsTable(rows, fields) {
  const classOf = (/** @type {string} */ field) => {
    if (TIMES.includes(field)) return "time";
    if (field === LINE) return "line";
    return rows.every((row) => NUMBER.test(textOf(row, field) || "0")) ? "number" : "text";
  };
  const classes = fields.map(classOf);
  const cell = (/** @type {Row} */ row, /** @type {string} */ field) =>
    field === LINE ? line(row) : visible(TIMES.includes(field) ? moment(textOf(row, field)) : textOf(row, field));

  const place = html("div", { class: "card rows" });
  let sortedBy = -1;
  // A direction of 1 ascends.
  let direction = 1;
  let shown = PAGE_ROWS;
  const heading = (/** @type {string} */ field, /** @type {number} */ index) => {
    const onclick = () => {
      const first = classes[index] === "number" ? -1 : 1;
      direction = sortedBy === index ? -direction : first;
      sortedBy = index;
      draw().querySelectorAll("th")[index].querySelector("button")?.focus();
    };
    return html("button", { onclick }, TIMES.includes(field) ? `${field} (UTC)` : visible(field));
  };
  const inOrder = (/** @type {Row} */ one, /** @type {Row} */ other) => {
    const [left, right] = [one, other].map((row) => textOf(row, fields[sortedBy]));
    const isNumeric = ["number", "time"].includes(classes[sortedBy]);
    return direction * (isNumeric ? Number(left) - Number(right) : left.localeCompare(right));
  };
  const draw = () => {
    const page = (sortedBy < 0 ? rows : rows.toSorted(inOrder)).slice(0, shown);
    const onclick = () => {
      shown *= 2;
      draw().querySelector("footer")?.querySelector("button")?.focus({ preventScroll: true });
    };
    const more = html("button", { onclick }, "Show more");
    const footer = html("footer", { class: "row muted" }, `${count(shown)} of ${count(rows.length)} rows`, more);
    const whole = table(
      fields.map((field, index) => [heading(field, index), classes[index]]),
      page.map((row) => fields.map((field) => cell(row, field))),
    );
    whole.querySelectorAll("th")[sortedBy]?.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    return fill(place, whole, shown < rows.length && footer);
  };
  return draw();
}
