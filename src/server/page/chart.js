// A time series as lines, with a cursor that the pointer or the arrow keys move.

import { fill, html, stepped, svg } from "./dom.js";
import { clock, compact, second, visible } from "./format.js";
import { textOf } from "./rows.js";
import { colour, empty } from "./widgets.js";

const HEIGHT = 320;
const MARGIN = { top: 12, right: 16, bottom: 28, left: 56 };
const DAY_MS = 86_400_000;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/** @typedef {{ name: string, colour: string, points: Map<number, number>, isHidden: boolean }} Line */

/**
 * @param {Row[]} rows
 * @param {Chart} chart
 */
function linesOf(rows, { series, values }) {
  /** @type {Map<string, Pick<Line, "name" | "points">>} */
  const lines = new Map();
  for (const row of rows) {
    for (const field of values) {
      const [time, value] = ["_bucket", field].map((name) => Number(textOf(row, name) || NaN));
      if (!Number.isFinite(time) || !Number.isFinite(value)) continue;
      const names = series.map((name) => textOf(row, name) || "(none)");
      if (values.length > 1 || !names.length) names.push(field);
      const id = JSON.stringify(names);
      const name = visible(names.join(" · "));
      const line = lines.get(id) ?? { name, points: new Map() };
      lines.set(id, line);
      line.points.set(time, value);
    }
  }
  // By name, so that a series keeps its colour from one run to the next.
  const ordered = [...lines.values()].sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  return ordered.map((line, index) => ({ ...line, colour: colour(index), isHidden: false }));
}

/**
 * Returns whether the rows differ only by series and time. Any others would hide each other.
 * @param {Row[]} rows
 * @param {Chart} chart
 */
export function canChart(rows, { series, values }) {
  const places = new Set(rows.map((row) => JSON.stringify(["_bucket", ...series].map((field) => textOf(row, field)))));
  return rows.length > 0 && values.length > 0 && places.size === rows.length;
}

/**
 * Returns the multiples of `step` from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step + 0);
}

/**
 * Returns round values that take in 0 and every point.
 * @param {Line[]} lines
 */
function valueTicks(lines) {
  const all = lines.flatMap(({ points }) => [...points.values()]);
  const low = all.reduce((least, value) => Math.min(least, value), 0);
  const high = all.reduce((most, value) => Math.max(most, value), 0) || Number(low === 0);
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((factor) => (high - low) / (factor * power) <= 5) ?? 10);
  return multiples(Math.floor(low / step) * step, Math.ceil(high / step) * step, step);
}

/**
 * @param {Line[]} lines
 * @param {number[]} times
 * @param {number} width
 */
function plot(lines, times, width) {
  const ticks = valueTicks(lines);
  const first = times[0];
  const last = times[times.length - 1];
  const low = ticks[0];
  const high = ticks[ticks.length - 1];
  const left = MARGIN.left;
  const right = width - MARGIN.right;
  const bottom = HEIGHT - MARGIN.bottom;
  const x = (/** @type {number} */ time) =>
    left + (right - left) * (last > first ? (time - first) / (last - first) : 0.5);
  const y = (/** @type {number} */ value) => bottom - ((bottom - MARGIN.top) * (value - low)) / (high - low);

  const least = (last - first) / Math.max(2, width / 130);
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds * 1000 >= least) ?? Math.ceil(least / DAY_MS) * 86_400);
  const timeLabel = (/** @type {number} */ time) => (last - first < DAY_MS ? clock(time) : second(time).slice(5, -3));
  const axes = [
    ...ticks.map((tick) => svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) })),
    ...ticks.map((tick) => svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, compact(tick))),
    ...multiples(first, last, step).map((time) =>
      svg("text", { x: Math.min(x(time), width - 32), y: HEIGHT - 6, "text-anchor": "middle" }, timeLabel(time)),
    ),
  ];
  // A slot with no value breaks the line, and `h0` makes a dot of a point that stands alone.
  const paths = lines.map(({ points, colour }) => {
    const moves = times.map((time, index) => {
      const value = points.get(time);
      return value === undefined ? "" : `${points.has(times[index - 1]) ? "L" : "M"}${x(time)},${y(value)}h0`;
    });
    return svg("path", { d: moves.join(""), "--colour": colour });
  });
  return { x, y, marks: [...axes, ...paths] };
}

/**
 * @param {Row[]} rows
 * @param {Chart} layout
 * @param {AbortSignal} signal
 */
export function chart(rows, layout, signal) {
  const lines = linesOf(rows, layout);
  if (!lines.length) return empty("Nothing to draw", "No slot of time has a number.");
  const slots = new Set(rows.map((row) => Number(textOf(row, "_bucket") || NaN)).filter(Number.isFinite));
  const times = [...slots].sort((one, other) => one - other);
  const shown = () => lines.filter((line) => !line.isHidden);
  const canvas = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
  const cursor = svg("g", { class: "cursor" });
  const readout = html("div", { class: "readout", role: "status", hidden: true });
  let scales = plot(lines, times, 0);
  let at = times.length - 1;

  const point = (/** @type {number | undefined} */ index) => {
    if (index === undefined) return;
    at = index;
    const time = times[index];
    const x = scales.x(times[index]);
    const here = shown().flatMap(({ name, colour, points }) => {
      const value = points.get(time);
      return value === undefined ? [] : { name, colour, value };
    });
    const dots = here.map(({ colour, value }) =>
      svg("circle", { cx: x, cy: scales.y(value), r: 4, "--colour": colour }),
    );
    fill(cursor, svg("line", { x1: x, x2: x, y1: MARGIN.top, y2: HEIGHT - MARGIN.bottom }), ...dots);
    const entries = here
      .sort((one, other) => other.value - one.value)
      .slice(0, 12)
      .map(({ name, colour, value }) => html("li", { "--colour": colour }, name, html("b", {}, String(value))));
    fill(readout, `${second(time)} UTC`, html("ul", { class: "legend" }, ...entries)).hidden = false;
    readout.style.left = `${x > frame.clientWidth / 2 ? Math.max(0, x - readout.offsetWidth - 14) : x + 14}px`;
  };
  const leave = () => {
    fill(cursor);
    readout.hidden = true;
  };
  const onpointermove = (/** @type {PointerEvent} */ event) => {
    const x = event.clientX - frame.getBoundingClientRect().left;
    const distance = (/** @type {number} */ index) => Math.abs(scales.x(times[index]) - x);
    point(times.reduce((nearest, _, index) => (distance(index) < distance(nearest) ? index : nearest), 0));
  };
  const frame = html(
    "div",
    {
      class: "chart",
      tabindex: 0,
      role: "group",
      "aria-label": "Time series. The arrow keys move through it.",
      onpointermove,
      onpointerleave: leave,
      onblur: leave,
      onfocus: () => point(at),
      onkeydown: (event) => point(stepped(event, at, times.length)),
    },
    canvas,
    readout,
  );
  const draw = () => {
    scales = plot(shown(), times, frame.clientWidth);
    fill(canvas, ...scales.marks, cursor);
  };
  const resizing = new ResizeObserver(draw);
  resizing.observe(frame);
  signal.addEventListener("abort", () => resizing.disconnect());

  const toggle = (/** @type {Line} */ line) => {
    const button = html("button", { "aria-pressed": "true", "--colour": line.colour }, line.name);
    button.addEventListener("click", () => {
      line.isHidden = !line.isHidden;
      button.ariaPressed = String(!line.isHidden);
      draw();
    });
    return button;
  };
  return html("div", { class: "card" }, frame, html("div", { class: "legend" }, ...lines.map(toggle)));
}
