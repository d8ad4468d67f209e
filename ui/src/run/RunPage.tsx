import { useLayoutEffect } from "preact/hooks";
import { Tabs } from "../common/controls";
import { useTitle } from "../common/hooks";
import { Icon } from "../common/Icon";
import { Split } from "../common/Split";
import { Contained, Loading, Problem } from "../common/states";
import { useKeys } from "../common/useKeys";
import { offlineRun } from "../data/source";
import { isCause } from "../data/tree";
import { type LiveRun, useRun } from "../data/useRun";
import { Panel } from "../detail/Panel";
import { GraphView } from "../graph/GraphView";
import { StoreView } from "../graph/StoreView";
import { Compare } from "../reports/Compare";
import { Explain } from "../reports/Explain";
import { hrefWith, route, setParams } from "../route";
import type { Select } from "../timeline/folding";
import { Timeline } from "../timeline/Timeline";
import { Header } from "./Header";
import { Stepper } from "./Stepper";

const select: Select = (span, replace) => setParams({ span }, replace);

function OpenRun({ run }: { run: LiveRun }) {
  const { head, tree } = run;
  const { params } = route.value;
  const selected = tree.find(params.span);
  const views = [
    "Timeline",
    "Graph",
    head.has_snapshot && "Store",
    "Explain",
    !offlineRun && "Compare",
  ];
  const names = views.filter((name) => typeof name === "string");
  const view = names.find((name) => name.toLowerCase() === params.view) ?? "Timeline";
  const tabs = names.map((name, i) => ({
    name,
    href: hrefWith({ view: i ? name.toLowerCase() : null }),
    current: name === view,
  }));

  // Only on opening: what arrives later never moves the selection.
  useLayoutEffect(() => {
    const pause = tree.order.findLast(({ row }) => row.status === "paused")?.row.id;
    const first = (head.status === "paused" && pause) || head.origin;
    if (!params.span && head.status !== "running" && first) select(first, true);
  }, []);

  const causes = tree.order.filter(({ row }) => isCause(row));
  const nextProblem = () => {
    const cause = causes.find(({ number }) => number > (selected?.number ?? 0)) ?? causes[0];
    if (cause) select(cause.row.id);
  };
  useKeys({
    e: nextProblem,
    Escape: () => (selected ? select(null) : setParams({ q: null, only: null, node: null })),
    ...Object.fromEntries(
      names.map((name, i) => [i + 1, () => setParams({ view: i ? name.toLowerCase() : null })]),
    ),
  });

  const shared = { run, selected, select };
  return (
    <>
      <Header run={run} />
      <Split panel={view !== "Compare" && <Panel {...shared} />}>
        <div class="view-bar">
          <Tabs label="Views of the run" tabs={tabs} />
          <span class="spacer" />
          {view !== "Compare" && causes.length > 0 && (
            <button class="quiet problems" title="Go to the next one (e)" onClick={nextProblem}>
              <Icon name="warning" /> {causes.length} {causes.length > 1 ? "problems" : "problem"}
            </button>
          )}
          {view !== "Compare" && <Stepper tree={tree} selected={selected} select={select} />}
        </div>
        <Contained key={view}>
          {(view === "Graph" || view === "Store") && (
            <div class="drawing">
              {view === "Graph" ? <GraphView {...shared} /> : <StoreView {...shared} />}
            </div>
          )}
          {view === "Explain" && <Explain {...shared} />}
          {view === "Compare" && <Compare run={run} />}
        </Contained>
        {view !== "Explain" && view !== "Compare" && <Timeline {...shared} />}
      </Split>
    </>
  );
}

export function RunPage({ reference }: { reference: string }) {
  const { run, error } = useRun(reference);
  useTitle(run?.head.name);
  if (run) return <OpenRun key={run.head.id} run={run} />;
  if (!error) return <Loading />;
  return (
    <Problem error={error}>
      <a href="#/">See all runs</a>
    </Problem>
  );
}
