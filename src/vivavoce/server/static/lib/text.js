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
