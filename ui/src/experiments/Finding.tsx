/** What `why` has found out. */

import { LongText } from "../common/Text";
import { runPath } from "../data/source";
import type { Quote, Why } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { wantsCause } from "./marks";
import { spending } from "./Progress";

export const useFindings = (run: LiveRun) =>
  useAnswer<Why[]>(`${runPath(run.head.id)}/why`, run.cursor, 500).data ?? [];

interface Props {
  found: Why;
  /** The span on screen, to which no link is needed. */
  here?: string;
  select: (id: string) => void;
}

export function Finding({ found, here, select }: Props) {
  const hasGroups = [...found.causes, ...found.suspects].some(({ group }) => group > 1);
  const piece = (kind: string) => (quote: Quote) => (
    <div class={`piece ${kind}`}>
      <blockquote>
        <LongText text={quote.text} preview={600} />
      </blockquote>
      <span class="muted">
        {kind}
        {hasGroups && kind !== "needed" && `, group ${quote.group}`}, in {quote.where}{" "}
      </span>
      {quote.span && (
        <button class="link" onClick={() => select(quote.span!)}>
          row {quote.row}
        </button>
      )}
    </div>
  );
  const counts = found.evidence.map((one) => `${one.label} ${one.repeated} of ${one.calls}`);
  const early = found.stopped && found.result !== "unproven" ? [found.stopped] : [];
  return (
    <div class="why" data-result={found.result}>
      <p>
        <b>{found.summary}</b>
      </p>
      {found.causes.map(piece("cause"))}
      {found.suspects.map(piece("suspect"))}
      <p>{[...counts, spending(found)].join(" · ")}</p>
      {found.instead && <p class="muted">Instead: {found.instead}</p>}
      {found.needed.map(piece("needed"))}
      {[...found.notes, ...early].map((note) => (
        <p class="muted sentence">{note}</p>
      ))}
      {found.call !== here && found.causes.length > 0 && (
        <button class="link" onClick={() => (select(found.call), (wantsCause.value = true))}>
          Show it in the prompt
        </button>
      )}
    </div>
  );
}
