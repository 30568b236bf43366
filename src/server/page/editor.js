// The query box: a plain text area, with the coloured text drawn behind it.

import { ask, Refusal } from "./api.js";
import { completion } from "./completion.js";
import { fill, html } from "./dom.js";
import { highlight } from "./highlight.js";
import { withCode } from "./widgets.js";

/** How long typing must pause before the query is checked. */
const CHECK_AFTER_MS = 500;

/**
 * The daemon counts bytes of UTF-8. A fault of no length gets the character next to it, so that it shows.
 * @param {string} query
 * @param {Fault} fault
 * @returns {[number, number]}
 */
function rangeOf(query, fault) {
  const encoded = new TextEncoder().encode(query);
  const [start, end] = [fault.start, fault.end].map((byte) => new TextDecoder().decode(encoded.slice(0, byte)).length);
  const from = Math.max(0, Math.min(start, query.trimEnd().length - 1));
  return [from, Math.max(end, from + 1)];
}

/**
 * @param {string} text
 * @param {() => Question} question What would be run.
 * @param {AbortSignal} signal
 */
export function editor(text, question, signal) {
  const box = html("textarea", {
    "aria-label": "Query",
    "aria-autocomplete": "list",
    "aria-controls": "completions",
    "aria-describedby": "fault",
    placeholder: "level = error | groupBy(service)",
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    rows: 1,
  });
  const colours = html("div", { class: "layer query", "aria-hidden": "true" });
  const message = html("div", { id: "fault" });
  message.role = "status";
  let timer = 0;

  /** @param {Fault} [fault] */
  const draw = (fault) => {
    const range = fault && rangeOf(box.value, fault);
    // The last newline gives an empty last line its height.
    fill(colours, ...highlight(box.value, range), "\n");
    box.ariaInvalid = String(Boolean(fault));
    if (!fault || !range) return fill(message);
    const lines = box.value.slice(0, range[0]).split("\n");
    const onclick = () => {
      box.focus();
      box.setSelectionRange(...range);
    };
    return fill(
      message,
      html("button", { type: "button", onclick }, `Line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`),
      html("span", { class: "bad" }, ...withCode(fault.message)),
      fault.help && html("span", { class: "muted" }, ...withCode(fault.help)),
    );
  };
  /** Shows the fault in `error`, if it has one, and says whether it had. */
  const showFault = (/** @type {string} */ query, /** @type {unknown} */ error) => {
    const fault = error instanceof Refusal ? error.fault : undefined;
    if (fault && query === box.value) draw(fault);
    return Boolean(fault);
  };
  const check = () => {
    const { query, params } = question();
    // A word that is being completed is not yet a fault.
    if (completions.querySelector("li")) timer = setTimeout(check, CHECK_AFTER_MS);
    else ask("check", signal, { query, params }).catch((error) => showFault(query, error));
  };

  box.value = text;
  const completions = completion(box, signal);
  box.addEventListener("input", () => {
    box.classList.add("edited");
    draw();
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MS);
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
    event.preventDefault();
    box.classList.remove("edited");
    box.form?.requestSubmit();
  });
  signal.addEventListener("abort", () => clearTimeout(timer));
  draw();
  return { box, message, showFault, element: html("div", { class: "editor" }, colours, box, completions) };
}
