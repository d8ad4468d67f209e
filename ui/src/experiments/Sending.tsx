/** Edit a model call's request, send it, and see the replies beside the recorded one. */

import { useState } from "preact/hooks";
import { Switch } from "../common/controls";
import { withSecret } from "../data/secret";
import { type ApiError, request } from "../data/source";
import type { Editable, Message, Tried } from "../data/types";
import { Bubble } from "../detail/Bubble";
import { Fold, Paged } from "../detail/Section";
import { Progress, Refused, spending } from "./Progress";
import type { Jobs } from "./useJobs";

const TIMES = [1, 10];
const linesFor = (text: string) => Math.min(8, text.split("\n").length + (text.length >> 6));

function Replies({ tried, recorded }: { tried: Tried; recorded: Message[] }) {
  const shown = (reply: Message[]) => reply.map((message) => <Bubble message={message} brief />);
  const total = tried.groups.reduce((sum, group) => sum + group.replies.length, 0);
  return (
    <>
      <div class="beside">
        <div role="group" aria-label="Recorded reply">
          <b>Recorded</b>
          {shown(recorded)}
        </div>
        <div role="group" aria-label="New replies">
          {tried.groups.map(({ decision, as_recorded, replies }) => (
            <div class="alike">
              <b>
                {replies.length} of {total}: {decision}
              </b>{" "}
              {as_recorded && <span class="mark">as recorded</span>}
              {shown(replies[0]!)}
              {replies.length > 1 && (
                <Fold summary="The other replies">{replies.slice(1).map(shown)}</Fold>
              )}
            </div>
          ))}
        </div>
      </div>
      <p class="muted">
        {[spending(tried), ...tried.notes, tried.stopped ?? []].flat().join(" · ")}
      </p>
    </>
  );
}

interface EditorProps {
  first: Editable;
  /** Gives the request with these changes in it. */
  load: (changes: object) => Promise<Editable | void>;
  jobs: Jobs;
}

function Editor({ first, load, jobs }: EditorProps) {
  const [places, setPlaces] = useState(first.texts);
  const [texts, setTexts] = useState<Record<number, string>>({});
  const [json, setJson] = useState(first.request);
  const [asJson, setAsJson] = useState(false);
  const [model, setModel] = useState(first.model);
  const changes = {
    request: json,
    texts,
    model: model.trim() === first.model ? null : model.trim(),
  };
  const send = (times: number) => jobs.start("send", { times, ...changes });
  const switchTo = async (on: boolean) => {
    const edited = await load(changes);
    if (!edited) return;
    setPlaces(edited.texts);
    setJson(edited.request);
    setTexts({});
    setAsJson(on);
  };
  return (
    <>
      <div class="editor">
        {asJson ? (
          <textarea
            aria-label="The request as JSON"
            rows={20}
            spellcheck={false}
            value={json}
            onInput={(event) => setJson(event.currentTarget.value)}
          />
        ) : (
          <Paged items={places}>
            {([where, text], i) => (
              <label>
                <span class="muted sentence">{where}</span>
                <textarea
                  rows={linesFor(text)}
                  spellcheck={false}
                  value={texts[i] ?? text}
                  onInput={(event) => setTexts({ ...texts, [i]: event.currentTarget.value })}
                />
              </label>
            )}
          </Paged>
        )}
      </div>
      <p class="controls">
        <input aria-label="Model" value={model} onInput={(e) => setModel(e.currentTarget.value)} />
        {TIMES.map((times) => (
          <button disabled={jobs.of("send")?.is_running} onClick={() => send(times)}>
            {times > 1 ? `Send ${times} times` : "Send once"}
          </button>
        ))}
        <Switch on={asJson} onChange={switchTo}>
          Edit messages and tools as JSON
        </Switch>
      </p>
    </>
  );
}

interface Props {
  run: string;
  span: string;
  reply: Message[];
  jobs: Jobs;
}

export function Sending({ run, span, reply, jobs }: Props) {
  const [first, setFirst] = useState<Editable | void>();
  const [error, setError] = useState<ApiError | null>(null);
  const load = (changes: object) => {
    const body = JSON.stringify({ action: "send", run, span, ...changes });
    setError(null);
    return request<Editable>("experiments/request", withSecret({ method: "POST", body })).catch(
      setError,
    );
  };
  const tried = jobs.of("send")?.tried;
  return (
    <>
      {first ? (
        <Editor first={first} load={load} jobs={jobs} />
      ) : (
        <p class="controls">
          <button onClick={() => load({}).then(setFirst)}>Edit the request</button>
          <span class="muted">Only the model is called, and no tool.</span>
        </p>
      )}
      {error && <Refused message={error.message} hint={error.hint} />}
      <Progress jobs={jobs} action="send" />
      {tried && <Replies tried={tried} recorded={reply} />}
    </>
  );
}
