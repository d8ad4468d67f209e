/** The graph store as the selected span left it: what it changed, and the context it chose. */

import { useMemo, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { Empty, Pending } from "../common/states";
import { Value } from "../common/Value";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Detail, Snapshot, SnapshotNode } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { BeforeAndAfter } from "../detail/Changes";
import { useDetail } from "../detail/Panel";
import { count, plural } from "../format";
import { route, setParams } from "../route";
import { Diagram } from "./Diagram";
import { storeDrawing } from "./storeDrawing";

function NodeCard({ node, was }: { node: SnapshotNode; was: SnapshotNode | undefined }) {
  const sameData = was && JSON.stringify(was.data) === JSON.stringify(node.data);
  return (
    <div class="node-card">
      <div class="section-head">
        <b>{node.name}</b> <span class="muted">{node.kind}</span>
        <span class="spacer" />
        <IconButton icon="close" label="Close" onClick={() => setParams({ node: null })} />
      </div>
      {was && (was.name !== node.name || was.kind !== node.kind) && (
        <BeforeAndAfter before={`${was.kind} ${was.name}`} after={`${node.kind} ${node.name}`} />
      )}
      {was && !sameData ? (
        <BeforeAndAfter before={was.data} after={node.data} />
      ) : (
        node.data != null && <Value key={node.id} value={node.data} open={1} />
      )}
    </div>
  );
}

function changesText({ store_changes: changes, store_other_hops: others }: Detail): string {
  if (!changes) return "";
  const counts = Object.entries(changes).flatMap(([what, { length }]) => {
    const [verb, edges] = what.split("_");
    const noun = `${edges ? "edge" : "node"}${length === 1 ? "" : "s"}`;
    return length ? `${count(length)} ${noun} ${verb}` : [];
  });
  const where = others
    ? `Here or in ${plural(others, "other hop")} since the last snapshot`
    : "Here";
  return `${where}: ${counts.join(", ") || "no change"}. `;
}

function Drawn({ store, detail }: { store: Snapshot; detail: Detail }) {
  const [wide, setWide] = useState(false);
  const pickedId = route.value.params.node ?? undefined;
  const { total, picked, ...drawing } = useMemo(
    () => storeDrawing(store, detail, pickedId, wide),
    [store, detail, pickedId, wide],
  );
  if (!total) return <Empty title="The store was empty" />;
  const partial = drawing.nodes.length < total;
  const was = detail.store_changes?.changed.find(([{ id }]) => id === pickedId)?.[0];
  return (
    <>
      <Diagram
        key={partial && drawing.nodes.map(({ id }) => id).join()}
        label="Graph store"
        {...drawing}
        onPick={(node) => setParams({ node: node === pickedId ? null : node })}
      />
      <p class="legend">
        {changesText(detail)}
        {detail.contexts.length
          ? "Lit: the context chosen, by rank, and the path to it. "
          : "No context was chosen up to here. "}
        {partial && `${count(drawing.nodes.length)} of ${count(total)} nodes. `}
        {(partial || wide) && (
          <button class="link" onClick={() => setWide(!wide)}>
            {wide ? "Show fewer" : "Show more"}
          </button>
        )}
      </p>
      {picked && <NodeCard node={picked} was={was} />}
    </>
  );
}

export function StoreView({ run, selected }: { run: LiveRun; selected: Branch | undefined }) {
  const { data: detail, error } = useDetail(run, selected?.row);
  const number = detail?.snapshot;
  const path = number == null ? null : `${runPath(run.head.id)}/snapshots/${number}`;
  const snapshot = useAnswer<Snapshot>(path);
  // The last pair that belongs together stays on screen while the next one loads.
  const [shown] = useState<{ store?: Snapshot; detail?: Detail }>({});
  if (!snapshot.stale) Object.assign(shown, { store: snapshot.data, detail });

  if (number === null) {
    return (
      <Empty title="No snapshot yet">
        <p>The program took its first snapshot of the store after this point.</p>
      </Empty>
    );
  }
  if (!shown.store || !shown.detail) return <Pending error={error ?? snapshot.error} />;
  return <Drawn store={shown.store} detail={shown.detail} />;
}
