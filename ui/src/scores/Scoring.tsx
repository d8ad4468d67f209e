/** The scores of a run, a span or a turn, and the means to give one. */

import { useState } from "preact/hooks";
import { IconButton } from "../common/controls";
import { Icon } from "../common/Icon";
import { Phrase } from "../common/states";
import { useKeys } from "../common/useKeys";
import { session } from "../data/session";
import type { ApiError } from "../data/source";
import type { Score } from "../data/types";
import { clip } from "../format";
import {
  discard,
  draftsAt,
  followThumb,
  markSaved,
  meant,
  openDraft,
  QUICK,
  scoreAt,
  type Target,
} from "./drafts";
import { Editor } from "./Editor";
import { ScoreText } from "./marks";
import { changeScores, putScore, removeScore, useScores } from "./useScores";

interface Props {
  run: string;
  span: string | null;
  /** What is scored, such as `run`. */
  noun: string;
  /** For good, bad and a comment. */
  keys?: readonly [string, string, string];
}

/** The second click of a double click may fall on a button that the first has moved there. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

export function Scoring({ run, span, noun, keys }: Props) {
  const [error, setError] = useState<ApiError | null>(null);
  const [openings, setOpenings] = useState(0);
  const { may_score: mayScore, author } = session.value ?? {};
  const here = useScores(run).filter((score) => score.span === span);
  const isOwn = (score: Score) => !!mayScore && score.author === author && score.span === span;
  const own = here.filter(isOwn);
  const quick = scoreAt({ name: QUICK }, own);
  const place = JSON.stringify([author, run, span]);
  const drafts = mayScore ? draftsAt(place) : [];
  const editing = drafts.find(({ isOpen }) => isOpen);

  const attempt = (change: (own: Score[]) => Promise<unknown>) =>
    changeScores(run, (scores) => change(scores.filter(isOwn))).then(
      () => setError(null),
      setError,
    );
  const rate = (value: number) => {
    followThumb(place, value, own);
    return attempt(async (now) => {
      const old = scoreAt({ name: QUICK }, now);
      const kept = { comment: old?.comment ?? null, replaces: old?.id };
      if (old?.value !== value) await putScore({ run, span, name: QUICK, value, ...kept });
    });
  };
  const save = () => {
    const draft = draftsAt(place).find(({ isOpen }) => isOpen)!;
    return attempt(async (now) => {
      const old = scoreAt(draft.target, now);
      if (old && !Object.keys(draft.typed).length) return discard(draft);
      const given = { run, span, id: draft.id, replaces: old?.id, ...meant(draft, old) };
      markSaved(draft, await putScore(given));
    });
  };
  const remove = ({ id }: Score) =>
    attempt(async (now) => Promise.all(now.filter((one) => one.id === id).map(removeScore)));
  const edit = (target: Target | null, key?: string) => () => {
    openDraft(place, target, own, key);
    setOpenings(openings + 1);
    setError(null);
  };
  const [good, bad, remark] = keys ?? [];
  useKeys(
    keys && mayScore
      ? { [good!]: () => rate(1), [bad!]: () => rate(0), [remark!]: edit({ name: QUICK }) }
      : {},
  );

  const labelled = (text: string, key?: string) => (key ? `${text} (${key})` : text);
  const thumb = (icon: string, value: number, text: string, key?: string) => (
    <IconButton
      icon={icon}
      label={labelled(`This ${noun} was ${text}`, key)}
      aria-pressed={quick?.value != null && Number(quick.value) === value}
      onClick={() => rate(value)}
    />
  );
  if (!mayScore && !here.length) return null;
  return (
    <div
      class="scoring"
      role="group"
      aria-label={`Scores of the ${noun}`}
      onClickCapture={ignoreSecondClick}
    >
      {mayScore && (
        <span class="thumbs">
          {thumb("good", 1, "helpful", good)}
          {thumb("bad", 0, "not helpful", bad)}
          <button
            class="quiet"
            title={labelled(`Score or comment on this ${noun}`, remark)}
            onClick={edit({ name: QUICK })}
          >
            <Icon name="edit" /> Score {noun}
          </button>
          {quick && <IconButton icon="plus" label="Add another score" onClick={edit(null)} />}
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
                onClick={edit({ id: score.id, name: score.name })}
              />
              <IconButton
                icon="close"
                label={`Remove ${score.name}`}
                onClick={() => remove(score)}
              />
            </>
          )}
        </span>
      ))}
      {drafts
        .filter(({ isOpen }) => !isOpen)
        .map(({ key, target, typed }) => (
          <button class="unsaved" onClick={edit(target, key)}>
            not saved: {clip(typed.comment || typed.value || typed.name || "", 30)}
          </button>
        ))}
      {editing && (
        <Editor
          draft={editing}
          old={scoreAt(editing.target, own)}
          openings={openings}
          onSave={save}
          onCancel={() => (discard(editing), setError(null))}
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
