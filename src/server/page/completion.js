// The list of completions under the caret.

import { ask } from "./api.js";
import { fill, html } from "./dom.js";
import { suggestions } from "./suggestions.js";

/** @import { Suggestion, Vocabulary } from "./suggestions.js" */

/**
 * Adds completions to a query box. The keys that it uses are marked as handled with `preventDefault()`.
 * @param {HTMLTextAreaElement} box
 * @param {AbortSignal} signal
 * @returns {HTMLElement} A layer to lay over the box.
 */
export function completion(box, signal) {
  /** @type {Vocabulary} */
  const vocabulary = { functions: [], fields: [] };
  /** @type {{ word: string, found: Suggestion[] }} */
  let offer = { word: "", found: [] };
  // None at first, so that Enter runs the query that was typed.
  let active = -1;
  const list = html("ul", { id: "completions", role: "listbox", "aria-label": "Completions", hidden: true });
  const lead = html("span", { class: "lead" });
  const anchor = html("span", { class: "anchor" }, list);

  const draw = () => {
    const option = (/** @type {Suggestion} */ { name, kind, help }, /** @type {number} */ index) =>
      html(
        "li",
        {
          id: `completion-${index}`,
          role: "option",
          "aria-selected": String(index === active),
          onmousedown: pick(index),
        },
        html("code", { class: kind }, name),
        html("span", {}, help.replaceAll("`", "") || kind),
      );
    fill(list, ...offer.found.map(option)).hidden = !offer.found.length;
    if (active < 0) box.removeAttribute("aria-activedescendant");
    else box.setAttribute("aria-activedescendant", `completion-${active}`);
    if (list.hidden) return;
    lead.textContent = box.value.slice(0, box.selectionStart - offer.word.length);
    const overflow = anchor.getBoundingClientRect().left + list.offsetWidth - box.getBoundingClientRect().right;
    list.style.setProperty("--shift", `${-Math.max(0, overflow)}px`);
  };
  const open = (/** @type {boolean} */ isAsked) => {
    offer = suggestions(box.value.slice(0, box.selectionStart), vocabulary, isAsked);
    active = isAsked ? 0 : -1;
    draw();
  };
  const close = () => {
    offer = { word: "", found: [] };
    active = -1;
    draw();
  };
  const pick = (/** @type {number} */ index) => (/** @type {Event} */ event) => {
    event.preventDefault();
    const { before, after } = offer.found[index];
    const start = box.selectionStart - offer.word.length;
    box.setSelectionRange(start, box.selectionEnd);
    // The one way to edit that the browser's undo follows.
    document.execCommand("insertText", false, before + after);
    box.setSelectionRange(start + before.length, start + before.length);
    close();
  };

  box.addEventListener("input", () => open(false));
  box.addEventListener("blur", close);
  box.addEventListener("click", close);
  box.addEventListener("keydown", (event) => {
    const { key } = event;
    if (key === " " && event.ctrlKey) {
      event.preventDefault();
      open(true);
    } else if (list.hidden || event.isComposing) {
      return;
    } else if (key === "ArrowDown" || key === "ArrowUp") {
      event.preventDefault();
      active = key === "ArrowDown" ? (active + 1) % offer.found.length : (active > 0 ? active : offer.found.length) - 1;
      draw();
    } else if ((key === "Tab" && !event.shiftKey) || (key === "Enter" && active >= 0)) {
      pick(Math.max(0, active))(event);
    } else if (/^(Escape|Enter|ArrowLeft|ArrowRight|Home|End)$/.test(key)) {
      close();
    }
  });
  // The box works without them, and a query's own request reports a daemon that is away.
  for (const topic of ["functions", "fields"]) {
    ask(topic, signal).then(
      (words) => {
        Object.assign(vocabulary, words);
        if (box.value && box.matches(":focus.edited")) open(false);
      },
      () => {},
    );
  }
  return html("div", { class: "layer" }, lead, anchor);
}
