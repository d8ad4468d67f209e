import { Icon, StatusIcon } from "../common/Icon";
import { type Branch, isCause, type Tree } from "../data/tree";
import type { Row, Score, Sighting } from "../data/types";
import { atLeast, cost, count, duration, plural } from "../format";
import { ScoreMarks } from "../scores/marks";
import { type Range, share } from "./Axis";
import { Marked, SightingLine } from "./Marked";

export const ROW_HEIGHT = 28;
const INDENT = 16;
const DEEPEST_INDENT = 14;

function Indent({ depth }: { depth: number }) {
  return (
    <span class="indent" style={{ width: `${Math.min(depth, DEEPEST_INDENT) * INDENT}px` }}>
      {depth > DEEPEST_INDENT && `level ${depth + 1}`}
    </span>
  );
}

function Bar({ range, from, to, look }: { range: Range; from: number; to: number; look: string }) {
  const [left, right] = [share(range, from), share(range, to)];
  const [start, end] = [Math.max(0, left), Math.min(1, right)];
  const style = { left: `min(${start * 100}%, 100% - 3px)`, width: `${(end - start) * 100}%` };
  return (
    <span class="track">
      {right >= 0 && left <= 1 && <span class={`bar ${look}`} style={style} />}
    </span>
  );
}

/** A `?` is a figure that no call below stated; `≥` marks a sum that leaves out some calls. */
function Usage({ row, summed }: { row: Row; summed: boolean }) {
  const { input_tokens, output_tokens, cost_usd, without_usage, without_price } = row;
  const tokens = input_tokens ?? output_tokens;
  const look = summed ? " sum" : "";
  const why = (calls: number | undefined, what: string) =>
    calls ? `No ${what} is known for ${plural(calls, "model call")}` : undefined;
  return (
    <>
      <span class={`figure tokens${look}`} title={why(without_usage, "usage")}>
        {tokens === undefined
          ? without_usage && "?"
          : `${atLeast(tokens, without_usage)}${count(input_tokens)} → ${count(output_tokens)}`}
      </span>
      <span class={`figure cost${look}`} title={why(without_price, "price")}>
        {cost_usd === undefined ? (
          without_price && "?"
        ) : (
          <>
            {atLeast(cost_usd, without_price) || (summed && "Σ ")}
            <Marked whole text={cost(cost_usd)} />
          </>
        )}
      </span>
    </>
  );
}

interface SpanRowProps {
  branch: Branch;
  tree: Tree;
  depth: number;
  top: number;
  range: Range;
  /** Where the bar of a span that has not ended stops. */
  now: number;
  preview: string | undefined;
  sighting: Sighting | null | undefined;
  scores: Score[];
  selected: boolean;
  folded: boolean;
  dimmed: boolean;
  onSelect: (id: string) => void;
  onFold: (id: string) => void;
  onHover: (branch: Branch) => void;
}

export function SpanRow(props: SpanRowProps) {
  const { branch, tree, depth, range, now, preview, selected, folded, onSelect } = props;
  const { row, children } = branch;
  const foldable = children.length > 0 || !!row.texts;
  const cause = isCause(branch);
  const origin = cause || row.origin === row.id ? undefined : tree.byId.get(row.origin ?? "")?.row;
  const running = row.status === "running";
  // Such a row stands where it does for a reason of its own, whatever went wrong in it before.
  const waiting = running || row.status === "paused" || row.status === "cancelled";
  const ended = row.ended ?? row.cut_off ?? now;
  const summed = children.length > 0 && row.kind !== "model";
  const only = (action: () => void) => (event: Event) => {
    event.stopPropagation();
    action();
  };

  return (
    <div
      id={`row-${row.id}`}
      role="treeitem"
      class={`row ${tree.hue(row.agent)}${cause ? ` cause-${row.status}` : ""}${props.dimmed ? " dimmed" : ""}`}
      style={{ top: `${props.top}px` }}
      aria-level={depth + 1}
      aria-selected={selected}
      aria-expanded={foldable ? !folded : undefined}
      data-kind={row.kind}
      data-name={row.name}
      data-status={row.status}
      onClick={() => onSelect(row.id)}
      onDblClick={() => foldable && props.onFold(row.id)}
      onPointerEnter={() => props.onHover(branch)}
    >
      <span class="number">{!row.unnumbered && branch.number}</span>
      <span class={origin && !waiting ? "inherited" : undefined}>
        <StatusIcon status={row.guessed ? "guessed" : row.status} />
      </span>
      <span class="label">
        <Indent depth={depth} />
        <span class="twisty" onClick={foldable ? only(() => props.onFold(row.id)) : undefined}>
          {foldable && <Icon name={folded ? "right" : "down"} />}
        </span>
        <span class="kind" title={row.kind}>
          <Icon name={row.kind} />
          <span class="word">
            <Marked text={row.kind} />
          </span>
        </span>
        <span class="name" title={row.name}>
          <Marked text={row.name} lead={20} />
        </span>
        {row.marks?.map((mark) => (
          <span class="mark">
            <Marked text={mark} />
          </span>
        ))}
        <ScoreMarks scores={props.scores} />
        {origin && (
          <span
            class="jump"
            title="Go to where it began (e)"
            onClick={only(() => onSelect(origin.id))}
          >
            <Marked text={`${waiting ? "warning from" : "from"} ${origin.name}`} />
          </span>
        )}
        {props.sighting ? (
          <SightingLine {...props.sighting} />
        ) : cause && row.error ? (
          <span class="preview trouble" title={row.error}>
            <Marked text={row.error} />
          </span>
        ) : (
          <span
            class={running && row.kind === "model" ? "preview streaming" : "preview"}
            title={preview}
          >
            <span>
              <Marked text={preview} />
            </span>
          </span>
        )}
      </span>
      <span class="figure time">
        {row.cut_off && "≥"}
        {row.ended || row.cut_off || running ? (
          <Marked whole text={duration(Math.max(0, ended - row.started))} />
        ) : (
          "–"
        )}
      </span>
      <Usage row={row} summed={summed} />
      <Bar
        range={range}
        from={row.started}
        to={Math.max(ended, row.started)}
        look={`${children.length ? "thin" : ""} ${row.ended ? "" : "open"} ${cause ? row.status : ""} ${row.marks?.includes("inferred") ? "inferred" : ""}`}
      />
    </div>
  );
}

interface TextRowProps {
  inside: Branch | null;
  depth: number;
  hue: string;
  text: string;
  time: number;
  top: number;
  range: Range;
  onSelect: (id: string | null) => void;
}

export function TextRow({ inside, depth, hue, text, time, top, range, onSelect }: TextRowProps) {
  return (
    <div
      role="treeitem"
      class={`row ${hue}`}
      style={{ top: `${top}px` }}
      aria-level={depth + 1}
      aria-selected={false}
      data-kind="text"
      onClick={() => onSelect(inside?.row.id ?? null)}
    >
      <span />
      <span />
      <span class="label wide">
        <Indent depth={depth} />
        <span class="twisty" />
        <span class="kind" title="text">
          <Icon name="text" />
        </span>
        <span class="preview said" title={text}>
          <Marked text={text} />
        </span>
      </span>
      <Bar range={range} from={time} to={time} look="moment" />
    </div>
  );
}
