/** Two versions of a text, with the words that differ marked. */

import { type ChangeObject, diffWordsWithSpace } from "diff";
import { count, head } from "../format";

const LONGEST = 200_000;
const MOST_EDITS = 400;
const AROUND = 120;
const LONGEST_MARK = 4000;

export interface Piece {
  text: string;
  marked: boolean;
}

/** Changed words with only a space between them are one piece. */
function joined(changes: ChangeObject<string>[]): Piece[] {
  const pieces: Piece[] = [];
  changes.forEach(({ value: text, added, removed }, i) => {
    const last = pieces.at(-1);
    const marked = added || removed || (text === " " && !!last?.marked && i < changes.length - 1);
    if (last?.marked === marked) last.text += text;
    else pieces.push({ text, marked });
  });
  return pieces;
}

/** The pieces of each side; null for texts that are too long, or have too little in common. */
export function rewording(before: string, after: string): [Piece[], Piece[]] | null {
  if (before.length + after.length > LONGEST) return null;
  const changes = diffWordsWithSpace(before, after, { maxEditLength: MOST_EDITS });
  if (!changes) return null;
  return [
    joined(changes.filter((one) => !one.added)),
    joined(changes.filter((one) => !one.removed)),
  ];
}

function Shortened({ text, most }: { text: string; most: number }) {
  if (text.length <= most * 1.5) return <>{text}</>;
  const [start, end] = [
    head(text, most / 2),
    text.slice(-most / 2).replace(/^[\udc00-\udfff]/, ""),
  ];
  return (
    <>
      {start}
      <span class="gap">{count(text.length - start.length - end.length)} characters</span>
      {end}
    </>
  );
}

/** Long unchanged stretches are left out, unless it is to be read `whole`. */
export function Reworded({ pieces, whole }: { pieces: Piece[]; whole?: boolean }) {
  return (
    <span class="long-text">
      {pieces.map(({ text, marked }) =>
        marked ? (
          <mark>
            <Shortened text={text} most={LONGEST_MARK} />
          </mark>
        ) : (
          <Shortened text={text} most={whole ? LONGEST_MARK : 2 * AROUND} />
        ),
      )}
    </span>
  );
}
