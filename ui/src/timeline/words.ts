/** The filter's words, read as the server reads them (`catalog/matching.py`), and their places. */

const straight = (text: string) => text.replace(/[“”„]/g, '"');

/** By way of upper case, so that ß is ss. */
export const fold = (text: string) =>
  straight(text).normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ");

/** A phrase in quotes stays together, and pasted JSON loses its marks. */
export function termsOf(typed: string): string[] {
  const found = [...fold(typed).matchAll(/(?<!\S)"([^"]+)"(?!\S)|\S+/g)].flatMap(
    ([word, phrase]) =>
      phrase
        ? phrase.trim().replace(/\s+/g, " ")
        : word.split('":').map((part) => part.replace(/^["{}[\],:]+|["{}[\],:]+$/g, "") || part),
  );
  return [...new Set(found.filter(Boolean))];
}

/** `text` in pieces, of which every second is a hit. */
export function split(text: string, terms: readonly string[]): string[] {
  // Folding changes lengths, so each letter is folded alone, with its accents.
  const letters = text.match(/\P{M}\p{M}*|\p{M}+/gu) ?? [];
  const folded = letters.map(fold);
  const owners = folded.flatMap((letter, i) => Array<number>(letter.length).fill(i));
  const [whole, hit] = [folded.join(""), new Set<number>()];
  for (const term of terms) {
    for (let at = -1; (at = whole.indexOf(term, at + 1)) >= 0;) {
      for (const owner of owners.slice(at, at + term.length)) hit.add(owner);
    }
  }
  const pieces = [""];
  letters.forEach((letter, i) => {
    if (hit.has(i) === (pieces.length % 2 === 1)) pieces.push("");
    pieces[pieces.length - 1] += letter;
  });
  return pieces;
}
