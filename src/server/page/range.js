// Chooses the search interval.

import { html } from "./dom.js";

const CUSTOM = "custom";
export const DEFAULT_START = "15m";
/** In an address, the start of a search with no bound. */
export const ALL = "all";
const PRESETS = new Map([
  ["1m", "Last minute"],
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["24h", "Last 24 hours"],
  [ALL, "All events held"],
  [CUSTOM, "Custom range"],
]);

/**
 * @param {string} start
 * @param {string} end
 */
export function rangePicker(start, end) {
  const options = Array.from(PRESETS, ([value, label]) => html("option", { value }, label));
  const preset = html("select", { "aria-label": "Time range" }, ...options);
  const from = html("input", { value: start === ALL ? "" : start, placeholder: "2h, or 2027-01-02T10:00:00Z" });
  const to = html("input", { value: end, placeholder: "now" });
  const custom = html("span", { class: "row" }, html("label", {}, "From", from), html("label", {}, "to", to));
  preset.value = !end && PRESETS.has(start) ? start : CUSTOM;
  custom.hidden = preset.value !== CUSTOM;
  preset.addEventListener("change", () => {
    custom.hidden = preset.value !== CUSTOM;
    if (custom.hidden) preset.form?.requestSubmit();
  });
  const chosen = () =>
    custom.hidden ? { start: preset.value, end: "" } : { start: from.value.trim() || ALL, end: to.value.trim() };
  return { chosen, element: html("span", { class: "row" }, preset, custom) };
}
