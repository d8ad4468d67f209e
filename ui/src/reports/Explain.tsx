/** What `unspool explain` says, with each finding linked to its span. */

import { Icon, StatusIcon } from "../common/Icon";
import { Pending, Phrase } from "../common/states";
import { runPath } from "../data/source";
import type { Branch } from "../data/tree";
import type { Explanation, Signal } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import type { LiveRun } from "../data/useRun";
import { Paged } from "../detail/Section";
import { Finding } from "../experiments/Finding";
import { clip } from "../format";
import type { Select } from "../timeline/folding";

interface Props {
  run: LiveRun;
  selected: Branch | undefined;
  select: Select;
}

function SpanLink({ id, run, selected, select }: Props & { id: string | null }) {
  const branch = run.tree.byId.get(id ?? "");
  if (!branch) return null;
  const { row, number } = branch;
  return (
    <button
      class="chip"
      aria-pressed={branch === selected}
      title={`Row ${number}: ${row.kind} ${row.name}`}
      onClick={() => select(row.id)}
    >
      <span class="muted">{number}</span>
      <Icon name={row.kind} />
      {clip(row.name, 32)}
    </button>
  );
}

function Findings({ title, signals, ...shared }: Props & { title: string; signals: Signal[] }) {
  if (!signals.length) return null;
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      <Paged items={signals}>
        {({ rule, span, message }) => (
          <div class="finding">
            <code class="muted">{rule}</code>
            <div>
              <p>
                <Phrase text={message} />
              </p>
              <SpanLink id={span} {...shared} />
            </div>
          </div>
        )}
      </Paged>
    </section>
  );
}

export function Explain(props: Props) {
  const { run } = props;
  const { data, error } = useAnswer<Explanation>(
    `${runPath(run.head.id)}/explain`,
    run.cursor,
    500,
  );
  if (!data) return <Pending error={error} />;
  const checks = data.checks.filter((check) => !check.empty);
  return (
    <div class="page report" tabIndex={0} role="group" aria-label="Explanation">
      <div class={`verdict-box ${data.severity}`}>
        <StatusIcon status={data.severity} />
        <div>
          <p>
            <Phrase text={data.verdict} />
          </p>
          <SpanLink id={data.span} {...props} />
        </div>
      </div>
      {data.why.length > 0 && (
        <section aria-label="Why">
          <h2>Why</h2>
          {data.why.map((found) => (
            <Finding found={found} select={props.select} />
          ))}
        </section>
      )}
      <Findings title="Signals" signals={data.signals} {...props} />
      <section aria-label="Checks" hidden={!checks.length}>
        <h2>Checks</h2>
        {checks.map(({ question, answer, spans }) => (
          <div class="finding">
            <b>{question}</b>
            <div>
              <p>
                <Phrase text={answer} />
              </p>
              <Paged items={spans} page={8}>
                {(id) => <SpanLink id={id} {...props} />}
              </Paged>
            </div>
          </div>
        ))}
      </section>
      <Findings title="Worth knowing" signals={data.hints} {...props} />
    </div>
  );
}
