/** Finds the JSON in a text: all of the text, or blocks between its sentences. */

import { parse, parsesExactly, stringify } from "./json";

const LONGEST_TEXT = 200_000;
const MOST_TREES = 100;
/** Shorter JSON after a label reads better in its line. */
const SHORTEST_IN_A_LINE = 60;

/** `text` is as it was written. The texts of all pieces add up to the whole. */
export interface Piece {
  text: string;
  tree?: object;
}

const quotesIn = (json: string) => json.replace(/\\./g, "").split('"').length;

/** Undefined unless it is JSON that has entries, and unfolding it loses nothing. */
export function treeOf(text: string): object | undefined {
  if (text.length > LONGEST_TEXT || !/^\s*[[{]/.test(text) || !parsesExactly(text)) return;
  try {
    const tree = parse(text);
    const keyRepeats = quotesIn(stringify(tree)) < quotesIn(text);
    return keyRepeats || !Object.keys(tree).length ? undefined : tree;
  } catch {
    return;
  }
}

/** The place after the bracket that closes the one at `start`, or else the end of the text. */
function endOf(text: string, start: number): number {
  for (let at = start, depth = 0, quoted = false; at < text.length; at++) {
    const character = text[at];
    if (character === '"') quoted = !quoted;
    else if (quoted) at += Number(character === "\\");
    else if (character === "{" || character === "[") depth++;
    else if ((character === "}" || character === "]") && !--depth) return at + 1;
  }
  return text.length;
}

/** A block stands on lines of its own, after a label, or between tags; a literal in code does not. */
function isBlock(before: string, length: number, after: string): boolean {
  if (!/^[ \t\r]*(\n|<\/|$)/.test(after)) return false;
  if (/(^|\n)[ \t]*$/.test(before)) return true;
  return length >= SHORTEST_IN_A_LINE && /([^"']:|\w>) *$/.test(before);
}

export function piecesOf(text: string): Piece[] {
  if (text.length > LONGEST_TEXT) return [{ text }];
  const whole = treeOf(text);
  if (whole) return [{ text, tree: whole }];
  const pieces: Piece[] = [];
  const opening = /(\[\s*){0,3}\{\s*"|\[\s*"/g;
  let done = 0;
  for (let found, trees = 0; trees < MOST_TREES && (found = opening.exec(text));) {
    // What lies inside broken JSON is passed over with it, lest a part be taken for the whole.
    const [start, end] = [found.index, (opening.lastIndex = endOf(text, found.index))];
    const [before, after] = [text.slice(Math.max(0, start - 80), start), text.slice(end, end + 80)];
    const tree = isBlock(before, end - start, after) && treeOf(text.slice(start, end));
    if (!tree) continue;
    const [opens, closes] = [/```\w*\s*\n\s*$/i.exec(before), /^\s*\n\s*```(?!\w)/.exec(after)];
    const isFenced = opens && closes && start - opens[0].length >= done;
    const from = start - (isFenced ? opens[0].length : 0);
    const to = end + (isFenced ? closes[0].length : 0);
    pieces.push({ text: text.slice(done, from) }, { text: text.slice(from, to), tree });
    [done, trees] = [to, trees + 1];
  }
  pieces.push({ text: text.slice(done) });
  return pieces;
}
