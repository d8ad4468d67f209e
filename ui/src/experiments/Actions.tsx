/** What can be tried at a span or a run: at once by the inspector's owner, or else by a command. */

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Command, Switch } from "../common/controls";
import { LongText } from "../common/Text";
import { session } from "../data/session";
import type { Detail, Job, Why } from "../data/types";
import { Section } from "../detail/Section";
import { shortId } from "../format";
import { go, runHref } from "../route";
import { Finding } from "./Finding";
import { Progress, Refused } from "./Progress";
import { Sending } from "./Sending";
import { type Jobs, mayExperiment, useJobs } from "./useJobs";

interface FormProps {
  jobs: Jobs;
  action: Job["action"];
  order: object;
  label: string;
  children: ComponentChildren;
}

function Form({ jobs, action, order, label, children }: FormProps) {
  const onSubmit = (event: Event) => {
    event.preventDefault();
    jobs.start(action, order);
  };
  return (
    <>
      <form class="controls" onSubmit={onSubmit}>
        {children}
        <button class="primary" disabled={jobs.of(action)?.is_running}>
          {label}
        </button>
      </form>
      <Progress jobs={jobs} action={action} />
    </>
  );
}

function Said({ job }: { job: Job | undefined }) {
  if (!job?.said || job.is_running) return null;
  return (
    <div class="value" role="status">
      <LongText text={job.said} />
    </div>
  );
}

function Asking({ jobs, detail, shown, select }: Props & { jobs: Jobs }) {
  const [text, setText] = useState("");
  const [follow, setFollow] = useState(false);
  const found = jobs.of("why")?.why;
  const isShown = (one: Why) => shown.some((s) => s.call === one.call && s.summary === one.summary);
  const hasAsked = useRef(false);
  hasAsked.current ||= !!jobs.of("why")?.is_running;
  const isAbove = !!found && isShown(found);
  useEffect(() => {
    if (isAbove && hasAsked.current) document.querySelector("[data-section=Why]")?.scrollIntoView();
  }, [isAbove]);
  const parts = detail.conversation?.reply.flatMap((message) => message.parts);
  return (
    <>
      <p class="muted">
        It sends the request again with pieces left out: about 80 times. It stops at 200 calls, or
        at $1 where the price is known.
      </p>
      <Form jobs={jobs} action="why" order={{ text: text || null, follow }} label="Ask why">
        {parts && (
          <input
            aria-label="Words of the reply"
            placeholder="Words of the reply"
            required={!parts.some(({ type }) => type === "tool_call")}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        )}
        <Switch on={follow} onChange={setFollow}>
          Follow it back
        </Switch>
      </Form>
      {found &&
        [found, ...found.chain]
          .filter((one) => !isShown(one))
          .map((one) => <Finding found={one} here={detail.span!} select={select} />)}
    </>
  );
}

function Forking({ jobs }: { jobs: Jobs }) {
  const [isMeant, setMeant] = useState(false);
  const job = jobs.of("fork");
  // Only a fork that was started here and now takes the page along.
  const wasRunning = useRef(false);
  wasRunning.current ||= isMeant && !!job?.is_running;
  useEffect(() => void (job?.fork && wasRunning.current && go(runHref(job.fork))), [job?.fork]);
  return (
    <>
      {isMeant ? (
        <Form jobs={jobs} action="fork" order={{}} label="Run it live">
          <span>The program starts again. From here on, its model calls and tools are real.</span>
        </Form>
      ) : (
        <button onClick={() => setMeant(true)}>Fork from here</button>
      )}
      {job?.fork && (
        <p>
          <a href={runHref(job.fork)}>Open the fork {shortId(job.fork)}</a>
        </p>
      )}
      <Said job={job} />
    </>
  );
}

function Keeping({ jobs }: { jobs: Jobs }) {
  const [suite, setSuite] = useState("");
  return (
    <>
      <Form jobs={jobs} action="keep" order={{ suite }} label="Keep">
        <input
          aria-label="Suite"
          placeholder="Suite"
          required
          value={suite}
          onInput={(event) => setSuite(event.currentTarget.value)}
        />
      </Form>
      <Said job={jobs.of("keep")} />
    </>
  );
}

const TITLES: Record<string, string> = {
  why: "Ask why",
  send: "Try a changed request",
  fork: "Fork the run from here",
  keep: "Keep it in a suite",
};

interface Props {
  run: string;
  detail: Detail;
  /** The findings that the panel has at its top. */
  shown: Why[];
  select: (id: string) => void;
}

export function Actions(props: Props) {
  const { run, detail } = props;
  const { span, conversation } = detail;
  const jobs = useJobs(run, span);
  const forms: Record<string, ComponentChildren> = {
    why: <Asking jobs={jobs} {...props} />,
    send: <Sending run={run} span={span!} reply={conversation?.reply ?? []} jobs={jobs} />,
    fork: <Forking jobs={jobs} />,
    keep: <Keeping jobs={jobs} />,
  };
  const may = mayExperiment();
  const offered = Object.entries(detail.actions).filter(([, command]) => command || may);
  return (
    <>
      {offered.map(([action, command]) => (
        <Section key={action} title={TITLES[action]!}>
          {may && forms[action]}
          {command && (
            <Command text={command} what={`the command: ${TITLES[action]!.toLowerCase()}`} />
          )}
        </Section>
      ))}
      {jobs.refusal && (
        <div class="section">
          <Refused message={jobs.refusal.message} hint={jobs.refusal.hint} />
        </div>
      )}
      {offered.length > 0 && session.value?.has_experiments && !may && (
        <p class="section muted">
          To do this right here, open the link that the inspector has printed in its terminal.
        </p>
      )}
    </>
  );
}
