/** Changes to files as diffs. Each is asked for only when it is to be drawn. */

import { useState } from "preact/hooks";
import { Problem } from "../common/states";
import { LongText } from "../common/Text";
import { query, runPath } from "../data/source";
import type { Detail, FileDiff } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { Paged, Section } from "../detail/Section";
import { plural } from "../format";
import { Counts } from "./Counts";

const FIRST_LINES = 20;
/** Laying out more at once would freeze the page. */
const MOST_AT_ONCE = 5000;
const SIGNS: Record<string, [look: string, sign: string]> = {
  "+": ["plus", "+"],
  "-": ["minus", "−"],
};

function Lines({ lines }: { lines: FileDiff["lines"] }) {
  const [limit, setLimit] = useState(FIRST_LINES);
  const rest = lines.length - limit;
  return (
    <>
      <div class="diff">
        {lines.slice(0, limit).map(([kind, number, text]) => {
          if (kind === "@") return <div class="diff-gap" />;
          const [look, sign] = SIGNS[kind] ?? ["muted", ""];
          return (
            <div class={`diff-line ${look}`}>
              <span class="line-number">{number}</span>
              <span class="sign">{sign}</span>
              <LongText text={text} preview={500} pictures={false} />
            </div>
          );
        })}
      </div>
      {rest > 0 && (
        <span class="more">
          {plural(lines.slice(limit).filter(([, number]) => number !== null).length, "more line")}
          <button onClick={() => setLimit(limit + MOST_AT_ONCE)}>
            {rest > MOST_AT_ONCE ? "Show more" : "Show all"}
          </button>
        </span>
      )}
    </>
  );
}

interface Shared {
  run: LiveRun;
  detail: Detail;
  select: (id: string) => void;
}

function Change({ run, detail, select, path, number }: Shared & { path: string; number: number }) {
  const { data, error } = useAnswer<FileDiff>(
    `${runPath(run.head.id)}/changes/${number}${query({ path })}`,
  );
  const maker = data?.span !== detail.span ? run.tree.byId.get(data?.span ?? "") : undefined;
  return (
    <div class="file-change" aria-busy={!data && !error}>
      <div class="change-head">
        <code class="path">{path}</code>
        {maker && (
          <button class="link" title={maker.row.name} onClick={() => select(maker.row.id)}>
            row {maker.number}
          </button>
        )}
        {data && <Counts {...data} />}
        <span class="muted">{data?.how}</span>
      </div>
      {error && <Problem error={error} />}
      {data?.remark && <p class="muted remark sentence">{data.remark}.</p>}
      {!!data?.lines.length && <Lines lines={data.lines} />}
    </div>
  );
}

interface Props extends Shared {
  title: string;
  changes: Detail["changes"];
}

export function FileChanges({ title, changes, ...shared }: Props) {
  if (!changes.length) return null;
  return (
    <Section title={title}>
      <Paged items={changes} page={10}>
        {([path, number]) => <Change key={`${number} ${path}`} {...{ path, number, ...shared }} />}
      </Paged>
    </Section>
  );
}
