/** The scores of a run, a span or a turn, and the means to give one. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { Icon } from "../common/Icon";
import { Phrase } from "../common/states";
import { useKeys } from "../common/useKeys";
import { session } from "../data/session";
import type { ApiError } from "../data/source";
import type { Score } from "../data/types";
import { asText, clip, moment } from "../format";
import { type Draft, putScore, removeScore, scoresOf, valueOf } from "./useScores";

/** The score that the thumbs set, to 1 or 0. */
const QUICK = "helpful";

export function ScoreText({ score }: { score: Score }) {
  return (
    <span class="score-text" title={`${score.author}, ${moment(score.time)}`}>
      <span class="muted">{score.name}</span>{" "}
      {score.value !== null && <b>{clip(asText(score.value), 80)}</b>}{" "}
      {score.comment && <q>{score.comment}</q>} <span class="muted">{clip(score.author, 40)}</span>
    </span>
  );
}

type Given = Pick<Draft, "name" | "value" | "comment">;

interface EditorProps {
  old: Given;
  onSave: (given: Given) => void;
  onClose: () => void;
}

function Editor({ old, onSave, onClose }: EditorProps) {
  const comment = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => comment.current!.focus(), []);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const field = (name: string) => String(form.get(name)).trim();
    const value = valueOf(field("value"));
    onSave({ name: field("name"), value, comment: field("comment") || null });
  };
  return (
    <form class="score-form" onSubmit={submit} onKeyDown={(e) => e.key === "Escape" && onClose()}>
      <input name="name" aria-label="Score's name" defaultValue={old.name} required />
      <input
        name="value"
        aria-label="Value"
        placeholder="Value"
        defaultValue={asText(old.value ?? "")}
      />
      <input
        ref={comment}
        name="comment"
        aria-label="Comment"
        placeholder="Comment"
        autocomplete="off"
        defaultValue={old.comment ?? ""}
      />
      <button class="primary">Save</button>
      <IconButton icon="close" label="Cancel" onClick={onClose} />
    </form>
  );
}

interface Props {
  run: string;
  span: string | null;
  /** What is scored, such as `run`. */
  noun: string;
  /** All of the run's scores. */
  scores: Score[] | undefined;
  /** For good, bad and a comment. */
  keys?: readonly [string, string, string];
}

export function Scoring({ run, span, noun, scores, keys }: Props) {
  const [editing, setEditing] = useState<Given | null>(null);
  const [error, setError] = useState<ApiError | null>(null);
  const mayScore = !!session.value?.may_score;
  const here = scores?.filter((score) => score.span === span) ?? [];
  const isOwn = (score: Score) => mayScore && score.author === session.value?.author;
  const isQuick = (score: Score) => isOwn(score) && score.span === span && score.name === QUICK;
  const quick = here.find(isQuick);

  const attempt = (change: Promise<unknown>) => change.then(() => setError(null), setError);
  // Keys come faster than answers, so a comment may be begun before its rating is stored.
  const rated = useRef<number | null>(null);
  useLayoutEffect(() => void (rated.current = null), [quick?.id]);
  const rate = async (value: number) => {
    rated.current = value;
    const comment = (await scoresOf(run)).find(isQuick)?.comment ?? null;
    await putScore({ run, span, name: QUICK, value, comment });
  };
  const edit = () =>
    setEditing({
      name: QUICK,
      value: rated.current ?? quick?.value ?? null,
      comment: quick?.comment ?? null,
    });
  const [good, bad, remark] = keys ?? [];
  useKeys(
    keys && mayScore
      ? { [good!]: () => attempt(rate(1)), [bad!]: () => attempt(rate(0)), [remark!]: edit }
      : {},
  );

  const labelled = (text: string, key?: string) => (key ? `${text} (${key})` : text);
  const thumb = (icon: string, value: number, text: string, key?: string) => (
    <IconButton
      icon={icon}
      label={labelled(`This ${noun} was ${text}`, key)}
      aria-pressed={quick?.value != null && Number(quick.value) === value}
      onClick={() => attempt(rate(value))}
    />
  );
  if (!mayScore && !here.length) return null;
  return (
    <div class="scoring" role="group" aria-label={`Scores of the ${noun}`}>
      {mayScore && (
        <span class="thumbs">
          {thumb("good", 1, "helpful", good)}
          {thumb("bad", 0, "not helpful", bad)}
          <button
            class="quiet"
            title={labelled(`Score or comment on this ${noun}`, remark)}
            onClick={edit}
          >
            <Icon name="edit" /> Score {noun}
          </button>
        </span>
      )}
      {here.map((score) => (
        <span key={score.id} class="given">
          <ScoreText score={score} />
          {isOwn(score) && (
            <>
              <IconButton
                icon="edit"
                label={`Edit ${score.name}`}
                onClick={() => setEditing(score)}
              />
              <IconButton
                icon="close"
                label={`Remove ${score.name}`}
                onClick={() => attempt(removeScore(score))}
              />
            </>
          )}
        </span>
      ))}
      {editing && (
        <Editor
          key={editing.name}
          old={editing}
          onSave={(given) =>
            attempt(putScore({ run, span, ...given }).then(() => setEditing(null)))
          }
          onClose={() => (setEditing(null), setError(null))}
        />
      )}
      {error && (
        <p class="trouble" role="alert">
          Not saved: <Phrase text={[error.message, error.hint].filter(Boolean).join("; ")} />
        </p>
      )}
    </div>
  );
}
