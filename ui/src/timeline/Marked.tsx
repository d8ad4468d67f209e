/** A row's texts with the filter's words marked. */

import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Sighting } from "../data/types";
import { split } from "./words";

export const NO_TERMS: readonly string[] = [];
export const Terms = createContext(NO_TERMS);

interface Props {
  text: string | undefined;
  /** A row has little room, so about this many letters stand before the first hit. */
  lead?: number;
  /** A figure is found only whole. */
  whole?: boolean;
}

export function Marked({ text = "", lead = 8, whole }: Props) {
  const terms = useContext(Terms);
  const pieces = useMemo(() => {
    if (whole) return terms.includes(text.toLowerCase()) ? ["", text] : [text];
    const [before = "", ...rest] = terms.length ? split(text, terms) : [text];
    const letters = [...before];
    const cut = rest.length && letters.length > lead + 4;
    return [cut ? `…${letters.slice(-lead).join("")}` : before, ...rest];
  }, [text, terms, lead, whole]);
  return <>{pieces.map((piece, i) => (i % 2 ? <mark>{piece}</mark> : piece))}</>;
}

/** In the place of a preview that does not show the hit. */
export const SightingLine = ({ part, text }: Sighting) => (
  <span class="preview sighting" title={text}>
    <span class="where">{part}</span> <Marked text={text} />
  </span>
);
