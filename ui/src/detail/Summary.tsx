/** The first tab of the panel: trouble first, then what went in and what came out. */

import { Command } from "../common/controls";
import { Icon } from "../common/Icon";
import { LongText } from "../common/Text";
import { Value } from "../common/Value";
import { exact } from "../data/json";
import { offlineRun, runPath } from "../data/source";
import { isHandled } from "../data/tree";
import type { Artifact, Detail, ErrorInfo, ModelFacts, Row } from "../data/types";
import type { LiveRun } from "../data/useRun";
import { Actions } from "../experiments/Actions";
import { Finding, useFindings } from "../experiments/Finding";
import { marksIn } from "../experiments/marks";
import { FileChanges } from "../files/FileChanges";
import { asText, cost, count, duration, failures, plural, size } from "../format";
import { route } from "../route";
import { CommandParts } from "./CommandParts";
import { ContextWindow } from "./ContextWindow";
import { Conversation, OfferedTools } from "./Conversation";
import { NoteSection, Printed, Traceback } from "./notes";
import { Facts, Paged, Section } from "./Section";
import { ToldSection } from "./ToldSection";

function Failure({ error }: { error: ErrorInfo }) {
  const line = error.message ? `${error.type}: ${error.message}` : error.type;
  return (
    <Section title="Error" copy={error.traceback ?? line}>
      <div class="failure">
        <LongText text={line} preview={1500} />
        {error.where && <code class="where">{error.where}</code>}
        {error.causes.map((cause) => (
          <p>
            Caused by <LongText text={cause} preview={400} />
          </p>
        ))}
      </div>
      {error.traceback && <Traceback text={error.traceback} />}
    </Section>
  );
}

function Usage({ model }: { model: ModelFacts }) {
  const within = (tokens: number | null, parts: Record<string, number | null>) => {
    const stated = Object.entries(parts).flatMap(([name, n]) => (n ? `${count(n)} ${name}` : []));
    if (tokens === null) return "unknown";
    return count(tokens) + (stated.length ? ` (${stated.join(", ")})` : "");
  };
  const unpriced = model.input_tokens === null ? "" : ": no price is known for this model";
  const cached = { cached: model.cached_tokens, "written to the cache": model.cache_write_tokens };
  return (
    <Section title="Usage">
      <Facts
        facts={{
          Model: model.name,
          Provider: model.provider,
          "Input tokens": within(model.input_tokens, cached),
          "Output tokens": within(model.output_tokens, { reasoning: model.reasoning_tokens }),
          "Why unknown": model.usage_missing,
          Cost: model.cost_usd === null ? `unknown${unpriced}` : cost(model.cost_usd),
          "First token": model.first_token_s !== null && duration(model.first_token_s),
          Finished: model.finish_reason,
        }}
      />
    </Section>
  );
}

function Request({ attrs, taped }: { attrs: Detail["attrs"]; taped: boolean }) {
  const [Method, Host, Path, Status] = ["method", "host", "path", "status"].map((name) =>
    asText(attrs[name]),
  );
  return (
    <Section title="Request">
      <Facts facts={{ Method, Host, Path, Status }} />
      {!taped && (
        <p class="muted remark">
          What was sent and received was not kept. To keep it, record with{" "}
          <code>--tape {Host}</code>.
        </p>
      )}
    </Section>
  );
}

function Sums({ detail: { totals, model_s, tool_s } }: { detail: Detail }) {
  const lacking = (calls: number) => (calls ? `, without ${plural(calls, "call")}` : "");
  const spent = (s?: number) => (s ? ` in ${duration(s)}` : "");
  const tokens = `${count(totals.input_tokens)} in, ${count(totals.output_tokens)} out`;
  const unknown = totals.model_calls > 0 && "unknown";
  const failed = totals.tool_errors ? `, ${failures(totals)}` : "";
  return (
    <Section title="Totals">
      <Facts
        facts={{
          "Model calls": count(totals.model_calls) + spent(model_s),
          "Tool calls": count(totals.tool_calls) + spent(tool_s) + failed,
          Handoffs: totals.handoffs > 0 && count(totals.handoffs),
          Tokens:
            totals.input_tokens === null ? unknown : tokens + lacking(totals.calls_without_usage),
          Cost:
            totals.cost_usd === null
              ? unknown
              : cost(totals.cost_usd) + lacking(totals.calls_without_price),
        }}
      />
    </Section>
  );
}

function Artifacts({ run, artifacts }: { run: string; artifacts: Artifact[] }) {
  return (
    <Section title="Artifacts">
      <Paged items={artifacts}>
        {({ name, size: bytes, kept }) => (
          <p class="artifact">
            {kept && !offlineRun ? (
              <a href={`api/${runPath(run)}/artifacts/${encodeURIComponent(name)}`} download>
                <Icon name="download" /> {name}
              </a>
            ) : (
              name
            )}
            <span class="muted">
              {size(bytes)}
              {!kept && ", removed"}
            </span>
          </p>
        )}
      </Paged>
    </Section>
  );
}

function Receipt({ lines: [headline, ...rest] }: { lines: string[] }) {
  return (
    <Section title="Receipt" copy={[headline, ...rest].join("\n")}>
      <p class="sentence">{headline}</p>
      <div class="value">
        <LongText text={rest.map((line) => line.replace(/^ {2}/, "")).join("\n")} />
      </div>
    </Section>
  );
}

interface Props {
  run: LiveRun;
  row: Row | undefined;
  detail: Detail;
  select: (id: string) => void;
}

export function Summary({ run, row, detail, select }: Props) {
  const { conversation, model } = detail;
  const [input, output] = [exact(detail, "input"), exact(detail, "output")];
  const { origin: originId, status } = row ?? run.head;
  const origin = originId !== row?.id ? run.tree.byId.get(originId ?? "") : undefined;
  const running = status === "running";
  const findings = useFindings(run).filter(({ span, call }) => [span, call].includes(detail.span!));
  const causes = findings.flatMap((found) => (found.call === detail.span ? found.causes : []));
  const marks = marksIn(conversation, causes);
  const { file } = route.value.params;
  const files = (title: string, chosen: boolean) => {
    const changes = detail.changes.filter(([path]) => (path === file) === chosen);
    return <FileChanges {...{ title, changes, run, detail, select }} />;
  };
  // The exit status says all that such an error would.
  const isAnswer = row && isHandled(row) && detail.command?.exit_status != null;
  return (
    <>
      {files("Chosen file", true)}
      {origin && (
        <button class="began" onClick={() => select(origin.row.id)}>
          <Icon name="warning" />
          <span>
            The trouble began in {origin.row.kind} <b>{origin.row.name}</b>, row {origin.number}
          </span>
          <Icon name="right" />
        </button>
      )}
      {detail.error && !isAnswer && <Failure error={detail.error} />}
      {row?.guessed && (
        <p class="section muted">Its result reads as an error. Nothing was raised or flagged.</p>
      )}
      {detail.told && <ToldSection told={detail.told} select={select} />}
      {findings.length > 0 && (
        <Section title="Why">
          {findings.map((found) => (
            <Finding found={found} here={detail.span!} select={select} />
          ))}
        </Section>
      )}
      {!!detail.receipt?.length && <Receipt lines={detail.receipt} />}
      {row?.cut_off !== undefined && (
        <p class="section muted">It had not ended when the program stopped.</p>
      )}
      {row?.marks?.includes("inferred") && (
        <p class="section muted">
          Inferred from the messages of the model calls. It was not seen running, so its times are
          approximate.
        </p>
      )}
      {detail.attrs.private === true && <p class="section muted">Its content was not recorded.</p>}
      {conversation && <Conversation talk={conversation} running={running} marks={marks} />}
      <Paged items={detail.notes.filter(({ kind }) => kind !== "output")}>
        {(note) => <NoteSection note={note} inStore={run.head.has_snapshot} />}
      </Paged>
      {row?.kind === "http" && <Request attrs={detail.attrs} taped={(input ?? output) != null} />}
      {detail.command && <CommandParts command={detail.command} />}
      {typeof detail.attrs.instructions === "string" && (
        <Section title="Instructions" copy={detail.attrs.instructions}>
          <LongText text={detail.attrs.instructions} preview={600} />
        </Section>
      )}
      {input != null && (
        <Section title="Input" copy={input}>
          <Value value={input} />
        </Section>
      )}
      {output != null && (
        <Section title="Output" copy={output}>
          <Value value={output} />
        </Section>
      )}
      {running && row && !conversation && output == null && (
        <Section title="Output">
          <p class="muted">Still running…</p>
        </Section>
      )}
      <Printed notes={detail.notes} />
      {files("Changed files", false)}
      {detail.tool && (
        <Section title="Definition" copy={detail.tool}>
          {detail.tool.description && (
            <p class="description">
              <LongText text={detail.tool.description} preview={600} />
            </p>
          )}
          {detail.tool.parameters != null && <Value value={detail.tool.parameters} open={4} />}
        </Section>
      )}
      <Actions run={run.head.id} detail={detail} shown={findings} select={select} />
      {detail.window && <ContextWindow divided={detail.window} />}
      {model && <Usage model={model} />}
      {conversation && <OfferedTools tools={conversation.tools} marks={marks} />}
      {!model && (!row || detail.totals.spans > 1) && <Sums detail={detail} />}
      {detail.artifacts.length > 0 && <Artifacts run={run.head.id} artifacts={detail.artifacts} />}
      {Object.entries(detail.commands).map(([title, text]) => (
        <Section title={title}>
          <Command text={text} what={`the command: ${title.toLowerCase()}`} />
        </Section>
      ))}
    </>
  );
}
