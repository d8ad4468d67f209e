/** The graph store as it was at the selected span, with the context chosen from it lit up. */

import { useMemo } from "preact/hooks";
import { IconButton } from "../common/controls";
import { Empty, Pending } from "../common/states";
import { Value } from "../common/Value";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Note, Snapshot } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { contextItems, listOf } from "../detail/notes";
import { useDetail } from "../detail/Panel";
import { asText, count } from "../format";
import { route, setParams } from "../route";
import { Diagram } from "./Diagram";
import { edgeKey } from "./layout";

const MOST_NODES = 250;

/** The rank of each chosen node, and the nodes and edges on the paths that led to them. */
function highlights(store: Snapshot, context: Note | null | undefined, picked?: string) {
  const ids = new Map(store.nodes.map(({ id, name }) => [name, id]));
  for (const { id } of store.nodes) ids.set(id, id);
  const ranks = new Map<string, number>();
  const paths = new Map<string, string[]>();
  contextItems(context).forEach((item, i) => {
    const id = ids.get(asText(item.id)) ?? ids.get(asText(item.name));
    if (id === undefined) return;
    ranks.set(id, typeof item.rank === "number" ? item.rank : i + 1);
    paths.set(id, [...listOf(item.path).flatMap((step) => ids.get(asText(step)) ?? []), id]);
  });
  const shown = paths.has(picked ?? "") ? [paths.get(picked!)!] : [...paths.values()];
  const steps = shown.flatMap((path) =>
    path
      .slice(1)
      .flatMap((target, i) => [
        edgeKey({ source: path[i]!, target }),
        edgeKey({ source: target, target: path[i]! }),
      ]),
  );
  return { ranks, onPath: new Set(shown.flat()), steps: new Set(steps) };
}

/** Of a large store: the lit nodes, then their neighbours, then the rest. */
function nearest(store: Snapshot, lit: Set<string>): Set<string> {
  const touching = store.edges.filter(({ source, target }) => lit.has(source) || lit.has(target));
  const neighbours = touching.flatMap(({ source, target }) => [source, target]);
  const all = new Set([...lit, ...neighbours, ...store.nodes.map(({ id }) => id)]);
  return new Set([...all].slice(0, MOST_NODES));
}

export function StoreView({ run, selected }: { run: LiveRun; selected: Branch | undefined }) {
  const detail = useDetail(run, selected?.row).data;
  const number = detail?.snapshot;
  const path = number == null ? null : `${runPath(run.head.id)}/snapshots/${number}`;
  const { data: store, error } = useAnswer<Snapshot>(path);
  const picked = store?.nodes.find(({ id }) => id === route.value.params.node);

  const drawing = useMemo(() => {
    if (!store) return null;
    const { ranks, onPath, steps } = highlights(store, detail?.context, picked?.id);
    const kept = nearest(store, onPath);
    const edges = new Map(store.edges.map((edge) => [edgeKey(edge), edge]));
    return {
      focus: picked?.id ?? [...ranks.keys()][0],
      nodes: store.nodes
        .filter(({ id }) => kept.has(id))
        .map(({ id, name, kind }) => ({
          id,
          name,
          kind,
          badge: ranks.has(id) ? `#${ranks.get(id)}` : undefined,
          look: `${onPath.has(id) ? "lit" : onPath.size ? "idle" : ""} ${id === picked?.id ? "selected" : ""}`,
        })),
      edges: [...edges]
        .filter(([, { source, target }]) => kept.has(source) && kept.has(target))
        .map(([key, edge]) => ({ ...edge, look: steps.has(key) ? "lit" : "idle" })),
    };
  }, [store, detail, picked]);

  if (!store || !drawing) return <Pending error={error} />;
  if (!store.nodes.length) return <Empty title="The store was empty" />;
  const partial = drawing.nodes.length < store.nodes.length;
  return (
    <>
      <Diagram
        key={partial && drawing.nodes.map(({ id }) => id).join()}
        label="Graph store"
        {...drawing}
        onPick={(node) => setParams({ node: node === picked?.id ? null : node })}
      />
      <p class="legend">
        {partial && `${count(drawing.nodes.length)} of ${count(store.nodes.length)} nodes. `}
        {detail?.context
          ? "Lit: the context chosen, by rank, and the path to it."
          : "No context was chosen up to here."}
      </p>
      {picked && (
        <div class="node-card">
          <div class="section-head">
            <b>{picked.name}</b> <span class="muted">{picked.kind}</span>
            <span class="spacer" />
            <IconButton icon="close" label="Close" onClick={() => setParams({ node: null })} />
          </div>
          {picked.data != null && <Value key={picked.id} value={picked.data} open={1} />}
        </div>
      )}
    </>
  );
}
