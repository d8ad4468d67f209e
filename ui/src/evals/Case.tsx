/** One case of an eval: why it got its verdict, and the kept answer beside the new one. */

import { useMemo } from "preact/hooks";
import { Icon } from "../common/Icon";
import { type Piece, Reworded, rewording } from "../common/Reworded";
import { Phrase } from "../common/states";
import { LongText } from "../common/Text";
import { useKept } from "../common/useKept";
import { query, runPath } from "../data/source";
import type { CaseResult, CheckResult, Comparison, Figures, Outline, Trial } from "../data/types";
import { useAnswer } from "../data/useAnswer";
import { asText, cost, count, duration, shellWord } from "../format";
import { Parting } from "../reports/Parting";
import { runHref } from "../route";
import { VerdictBadge } from "./verdicts";

const NO_ANSWER = "No answer was seen.";

const figuresText = ({ cost_usd, tokens, time_s }: Figures) =>
  [
    cost_usd !== null && cost(cost_usd),
    tokens !== null && `${count(tokens)} tokens`,
    time_s !== null && duration(time_s),
  ]
    .filter(Boolean)
    .join(" · ");

interface AnswerProps {
  title: string;
  run: string | null;
  text: string | null;
  pieces: Piece[] | undefined;
  figures: Figures;
  lacking: string;
}

function Answer({ title, run, text, pieces, figures, lacking }: AnswerProps) {
  return (
    <div class="answer" role="group" aria-label={title}>
      <div class="part-head">
        {run ? <a href={runHref(run)}>{title}</a> : title}
        <span class="spacer" />
        {figuresText(figures)}
      </div>
      {pieces ? (
        <Reworded pieces={pieces} whole />
      ) : text ? (
        <LongText text={text} />
      ) : (
        <span class="muted">{lacking}</span>
      )}
    </div>
  );
}

function Checks({ checks }: { checks: CheckResult[] }) {
  const text = (value: CheckResult["after"]) =>
    typeof value === "boolean" ? (value ? "passed" : "failed") : asText(value ?? "–");
  return (
    <dl class="facts checks">
      {checks.flatMap(({ name, before, after, comment }) => [
        <dt>{name}</dt>,
        <dd>
          {text(before)} → <b>{text(after)}</b> <span class="muted">{comment}</span>
        </dd>,
      ])}
    </dl>
  );
}

function Comparing({ kept, run }: { kept: string; run: string }) {
  const { data, stale } = useAnswer<Comparison>(`diff${query({ a: kept, b: run })}`);
  const found = stale ? undefined : data;
  return (
    <>
      {found?.first_divergence && (
        <p class="muted">
          <Phrase text={found.summary} />
        </p>
      )}
      <p class="links">
        <a href={runHref(run, { view: "compare", with: kept })}>Compare step by step</a>
        {found && <Parting found={found} names={["the kept run (A)", "the new run (B)"]} />}
      </p>
    </>
  );
}

function KeptIsMissing({ of }: { of: CaseResult }) {
  if (of.accepted) return <p class="muted">The new run has taken the kept one's place.</p>;
  return (
    <p class="muted">
      This server cannot find the kept run.
      {of.kept_file && (
        <>
          {" "}
          To compare them step by step, add it to the store:{" "}
          <code>unspool import {shellWord(of.kept_file)}</code>
        </>
      )}
    </p>
  );
}

function Outcome({ of, trial }: { of: CaseResult; trial: Trial | undefined }) {
  // The suite may be on another machine, or have another run by now.
  const { data, error } = useAnswer<Outline>(of.kept && runPath(of.kept));
  const kept = data ? of.kept : null;
  const [before, after] = [of.kept_answer, trial?.answer ?? null];
  const pieces = useMemo(
    () => (before && after && before !== after ? rewording(before, after) : null),
    [before, after],
  );
  const unanswered = !trial
    ? "It was not run."
    : trial.complete
      ? NO_ANSWER
      : "It was ended early.";
  return (
    <>
      <div class="answers">
        <Answer
          title="Kept answer"
          run={kept}
          text={before}
          pieces={pieces?.[0]}
          figures={of.before}
          lacking={NO_ANSWER}
        />
        <Answer
          title="New answer"
          run={trial?.run ?? null}
          text={after}
          pieces={pieces?.[1]}
          figures={trial?.figures ?? of.after}
          lacking={unanswered}
        />
      </div>
      <Checks checks={trial?.checks ?? []} />
      {trial?.run && kept && <Comparing kept={kept} run={trial.run} />}
      {trial?.run && error?.status === 404 && <KeptIsMissing of={of} />}
    </>
  );
}

export function Case({ of, opened }: { of: CaseResult; opened: boolean }) {
  const [open, setOpen] = useKept(`open ${of.name}`, opened);
  const telling = Math.max(
    0,
    of.trials.findIndex(({ result }) => result === of.result),
  );
  const [number, setNumber] = useKept(`trial ${of.name}`, telling);
  const trial = of.trials[number];
  const marks = { flaky: of.flaky, "known failure": of.known_failure, accepted: of.accepted };
  const reasons = (list: string[]) =>
    list.map((reason) => (
      <p class="reason">
        <Phrase text={reason} />
      </p>
    ));
  return (
    <article class="case" aria-label={of.name}>
      <button class="case-head" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "down" : "right"} />
        <VerdictBadge verdict={of.result} />
        <b>{of.name}</b>
        {Object.entries(marks).map(([mark, holds]) => holds && <span class="mark">{mark}</span>)}
      </button>
      {reasons(of.reasons)}
      {open && of.question && (
        <p class="muted">
          Asked: <LongText text={of.question} preview={600} />
        </p>
      )}
      {open && of.trials.length > 1 && (
        <div>
          {of.trials.map(({ result }, i) => (
            <button class="chip" aria-pressed={i === number} onClick={() => setNumber(i)}>
              try {i + 1}: {result}
            </button>
          ))}
          {reasons(trial!.reasons.filter((reason) => !of.reasons.includes(reason)))}
        </div>
      )}
      {open && <Outcome of={of} trial={trial} />}
    </article>
  );
}
