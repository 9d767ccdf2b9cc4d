// Wording that the pages share.

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * The server's messages are clauses. A first word that may be a file's name keeps its case.
 * @param {string} text
 */
export const sentenceCase = (text) =>
  text
    .replace(/^(the|that|this|there|an?|no|it|its|cannot|give|choose|something)\b(?= )/, (word) =>
      word.replace(/./, (letter) => letter.toUpperCase()),
    )
    .replace(/[^.!?…]$/u, "$&.");

/**
 * A time that was typed as seconds or as [H:]M:S, or null if it is none.
 * @param {string} text
 */
export function seconds(text) {
  const typed = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(typed)) return null;
  return typed.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
}
