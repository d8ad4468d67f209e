/** Scores where they are only shown: in full, or in brief on a row. */

import { Icon } from "../common/Icon";
import type { ListedRun, Score, Turn } from "../data/types";
import { asText, clip, moment } from "../format";
import { runHref } from "../route";
import type { Column } from "../runs/columns";
import { QUICK } from "./drafts";
import { useScores } from "./useScores";

const MOST_ON_A_ROW = 2;
const MOST_ON_A_TURN = 6;

export function ScoreText({ score }: { score: Score }) {
  return (
    <span class="score-text" title={`${score.author}, ${moment(score.time)}`}>
      <span class="muted">{score.name}</span>{" "}
      {score.value !== null && <b>{clip(asText(score.value), 80)}</b>}{" "}
      {score.comment && <q>{score.comment}</q>} <span class="muted">{clip(score.author, 40)}</span>
    </span>
  );
}

type Shown = Pick<Score, "name" | "value"> & Partial<Pick<Score, "comment" | "author">>;

const inWords = ({ name, value, comment, author }: Shown) =>
  [name, asText(value ?? ""), comment && `“${clip(comment, 300)}”`, author && `by ${author}`]
    .filter(Boolean)
    .join(" ");

/** The thumbs' score, and the newest of the others. The tooltip has them all. */
export function ScoreMarks({ scores = [] }: { scores?: Shown[] }) {
  if (!scores.length) return null;
  const first = scores.toReversed().sort((a, b) => +(b.name === QUICK) - +(a.name === QUICK));
  return (
    <span class="scores" title={scores.map(inWords).join("\n")}>
      {first.slice(0, MOST_ON_A_ROW).map(({ name, value, comment }) => (
        <span class="score-mark">
          <span>{name}</span> {value !== null && <b>{clip(asText(value), 24)}</b>}
          {comment && <Icon name="text" />}
        </span>
      ))}
      {scores.length > MOST_ON_A_ROW && <span class="muted">+{scores.length - MOST_ON_A_ROW}</span>}
    </span>
  );
}

/** The list of runs gets a column for the scores that have none of their own, if there are any. */
export function withScores(columns: Column[], runs: ListedRun[]): Column[] {
  const others = ({ scores }: ListedRun) =>
    Object.entries(scores)
      .filter(([name]) => !columns.some(({ sort }) => sort === `score.${name}`))
      .map(([name, value]) => ({ name, value }));
  if (!runs.some((run) => others(run).length)) return columns;
  const cell = (run: ListedRun) => <ScoreMarks scores={others(run)} />;
  const texts = columns.filter(({ look }) => look.includes("w-text")).length;
  return columns.toSpliced(texts, 0, { title: "Scores", look: "w-scores", cell });
}

/** Those beside the turn's own: of its other spans, and on a run's last turn those of the run. */
export function OtherScores({ turn, turns }: { turn: Turn; turns: Turn[] }) {
  const ofRun = turns.filter(({ run }) => run === turn.run);
  const turnOf = ({ span }: Score) =>
    ofRun.find(({ spans }) => spans.includes(span!)) ??
    (span === null || ofRun.length === 1 ? ofRun.at(-1) : undefined);
  const found = useScores(turn.run).filter(
    (score) => score.span !== (turn.spans[0] ?? null) && turnOf(score) === turn,
  );
  return (
    <>
      {found.slice(-MOST_ON_A_TURN).map((score) => (
        <a key={score.id} class="given" href={runHref(turn.run, { span: score.span })}>
          {score.span ? "span" : "run"} <ScoreText score={score} />
        </a>
      ))}
    </>
  );
}
