/** What a value was, and what it became. */

import { useMemo } from "preact/hooks";
import { type Piece, Reworded, rewording } from "../common/Reworded";
import { Value } from "../common/Value";
import { exact } from "../data/json";
import { asText, clip } from "../format";
import { Paged } from "./Section";

/** One item of a state note's `changes`. */
export interface Change {
  path: unknown;
  op: string;
  /** The parallel steps that made it together. */
  shared_by?: unknown;
  /** The tools that ran at the same time, and may have made it. */
  or_by?: unknown;
}

function wording({ op, shared_by, or_by }: Change): string {
  if (shared_by != null) return `${op} together by ${clip(asText(shared_by), 300)}`;
  return or_by == null ? op : `${op} here or by ${clip(asText(or_by), 300)}`;
}

function Side({ look, value, pieces }: { look: string; value: unknown; pieces?: Piece[] }) {
  return (
    <div class={`side ${look}`}>
      <span class="sign">{look === "before" ? "−" : "+"}</span>
      {pieces ? (
        <div class="value">
          <Reworded pieces={pieces} />
        </div>
      ) : (
        <Value value={value ?? null} open={2} />
      )}
    </div>
  );
}

export function BeforeAndAfter({ before, after }: { before: unknown; after: unknown }) {
  const pieces = useMemo(() => {
    const alike = before != null && after != null && typeof before === typeof after;
    return alike ? rewording(asText(before, 2), asText(after, 2)) : null;
  }, [before, after]);
  return (
    <>
      <Side look="before" value={before} pieces={pieces?.[0]} />
      <Side look="after" value={after} pieces={pieces?.[1]} />
    </>
  );
}

export function Changes({ changes }: { changes: Change[] }) {
  return (
    <div class="changes">
      <Paged items={changes}>
        {(change) => {
          const [before, after] = [exact(change, "before"), exact(change, "after")];
          const path = [change.path ?? []].flat().map((key) => clip(asText(key), 2000));
          return (
            <div class="change" data-op={change.op}>
              <div class="change-head">
                <code>{path.join(".") || "(all of it)"}</code>
                <span class="muted">{wording(change)}</span>
              </div>
              {change.op === "added" ? (
                <Side look="after" value={after} />
              ) : change.op === "removed" ? (
                <Side look="before" value={before} />
              ) : (
                <BeforeAndAfter before={before} after={after} />
              )}
            </div>
          );
        }}
      </Paged>
    </div>
  );
}
