/** The files that a run changed. It draws only the rows on screen. */

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { SearchBox } from "../common/controls";
import { useVirtual } from "../common/hooks";
import { Empty, Pending } from "../common/states";
import { runPath } from "../data/source";
import type { ChangedFile } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { count, plural } from "../format";
import { hrefWith, route } from "../route";
import { ROW_HEIGHT } from "../timeline/Row";
import { Counts } from "./Counts";

const MOST_SPANS = 5;

function List({ run, files }: { run: LiveRun; files: ChangedFile[] }) {
  const scroller = useRef<HTMLDivElement>(null);
  const items = useVirtual(scroller, files.length, ROW_HEIGHT).getVirtualItems();
  const chosen = route.value.params.file;
  // Only on opening: what arrives later never moves the list.
  useLayoutEffect(() => {
    const at = files.findIndex(({ path }) => path === chosen);
    scroller.current!.scrollTop = (at - 2) * ROW_HEIGHT;
  }, []);
  return (
    <div ref={scroller} class="scroller">
      <div role="list" style={{ height: `${files.length * ROW_HEIGHT}px` }}>
        {items.map(({ index, start }) => {
          const file = files[index]!;
          const { path, spans } = file;
          const href = (span?: string) => hrefWith({ file: path, span, tab: null });
          return (
            <div
              key={path}
              role="listitem"
              class="file-row"
              style={{ top: `${start}px` }}
              aria-posinset={index + 1}
              aria-setsize={files.length}
            >
              <a href={href(spans.at(-1))} title={path} aria-current={path === chosen}>
                <span class="how muted">{file.how}</span>
                <code class={file.in_project ? "path" : "path muted"}>{path}</code>
                <Counts {...file} />
              </a>
              {spans.length > MOST_SPANS && <span class="muted">…</span>}
              {spans.slice(-MOST_SPANS).map((span) => {
                const maker = run.tree.byId.get(span);
                return (
                  maker && (
                    <a href={href(span)} title={maker.row.name}>
                      row {maker.number}
                    </a>
                  )
                );
              })}
            </div>
          );
        })}
      </div>
    </div>
  );
}

export function FilesView({ run }: { run: LiveRun }) {
  const { id, file_notes, totals } = run.head;
  // A new span may turn out to be the one that changed a file.
  const revision = `${file_notes} ${totals.spans}`;
  const { data, error } = useAnswer<ChangedFile[]>(`${runPath(id)}/files`, revision, 1000);
  const [typed, setTyped] = useState("");
  const wanted = typed.trim().toLowerCase();
  const files = useMemo(
    () => data?.filter(({ path }) => path.toLowerCase().includes(wanted)),
    [data, wanted],
  );
  if (!data || !files) return <Pending error={error} />;
  return (
    <section class="files" aria-label="Changed files">
      <div class="toolbar">
        <SearchBox label="Filter files" value={typed} onChange={setTyped} hasKey={false} />
        <span class="muted tally" role="status">
          {wanted && `${count(files.length)} of `}
          {plural(data.length, "changed file")}
        </span>
      </div>
      {files.length ? (
        <List key={wanted} run={run} files={files} />
      ) : (
        <Empty title="No file matches">
          <button onClick={() => setTyped("")}>Clear the filter</button>
        </Empty>
      )}
    </section>
  );
}
