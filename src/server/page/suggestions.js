// What could complete the word at the caret.

import { tokens } from "./highlight.js";

const MAX_SUGGESTIONS = 8;

/** @typedef {{ functions: QueryFunction[], fields: string[] }} Vocabulary */
/** @typedef {{ name: string, kind: string, help: string, before: string, after: string }} Suggestion */

/**
 * @param {string} typed The query up to the caret.
 * @param {Vocabulary} vocabulary
 * @param {boolean} isAsked Whether the user asked, and so wants some even before a first letter.
 */
export function suggestions(typed, { functions, fields }, isAsked) {
  const word = /[#@]?(?:[\w.]+(?::[\w.]+)*:?)?$/.exec(typed.slice(-200))?.[0] ?? "";
  const all = tokens(typed);
  const earlier = tokens(typed.slice(0, typed.length - word.length));
  const calls = openCalls(earlier);
  const last = earlier.findLast(({ text }) => text.trim())?.text ?? "";
  const isLiteral = /^(comment|string|regex|number)$/.test(all.at(-1)?.kind ?? "");
  const isValue = !calls.length && /^(!?=|[<>]=?|like)$/.test(last);
  if (isLiteral || isValue || (!word && !isAsked)) return { word, found: [] };

  const call = functions.find(({ name }) => name.toLowerCase() === calls.at(-1)?.toLowerCase());
  const params = call && /^[(,]$/.test(last) ? call.params : [];
  /** @type {Suggestion[]} */
  const candidates = [
    ...params.map(({ name, help }) => ({ name, kind: "parameter", help, before: `${name}=`, after: "" })),
    ...fields.map((name) => ({ name, kind: "field", help: "", before: quoted(name), after: "" })),
    ...functions.map(({ name, summary }) => ({
      name,
      kind: "function",
      help: summary,
      before: `${name}(`,
      after: ")",
    })),
  ];
  const place = (/** @type {Suggestion} */ { name }) => name.toLowerCase().indexOf(word.toLowerCase());
  const starting = candidates.filter((candidate) => place(candidate) === 0);
  const holding = word.length > 2 ? candidates.filter((candidate) => place(candidate) > 0) : [];
  return { word, found: [...starting, ...holding].filter(({ before }) => before !== word).slice(0, MAX_SUGGESTIONS) };
}

/** @param {string} field */
const quoted = (field) => (/^[#@]?[\w.[\]]+$/.test(field) ? field : JSON.stringify(field));

/**
 * Returns what stands before each `(` that is still open, the innermost last.
 * @param {{ text: string }[]} earlier
 */
function openCalls(earlier) {
  /** @type {string[]} */
  const calls = [];
  earlier.forEach(({ text }, index) => {
    if (text === "(") calls.push(earlier[index - 1]?.text ?? "");
    else if (text === ")") calls.pop();
  });
  return calls;
}
