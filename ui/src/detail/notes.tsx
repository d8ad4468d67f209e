/** One section for each kind of note. */

import { Icon } from "../common/Icon";
import { LongText, Markdown } from "../common/Text";
import { isObject, Value } from "../common/Value";
import type { Note } from "../data/types";
import { asText, clip, percent, plural } from "../format";
import { setParams } from "../route";
import { type Change, Changes } from "./Changes";
import { Facts, Fold, Meter, Paged, Section } from "./Section";

export const listOf = (value: unknown): unknown[] =>
  Array.isArray(value) ? value : value == null ? [] : [value];
const words = (value: unknown) => (value == null ? "" : clip(asText(value), 2000));
const capitalised = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);
const numberOf = (value: unknown) => (typeof value === "number" ? value : null);

/** A framework's run context is state, and has nothing to do with retrieved context. */
export const scopeName = (scope: string) =>
  scope === "context" ? "the run context" : scope || "state";

function StateNote({ note }: { note: Note }) {
  const changes = listOf(note.changes).filter(isObject) as unknown as Change[];
  return (
    <Section title={`Changes to ${scopeName(words(note.scope))}`} copy={changes}>
      {changes.length ? <Changes changes={changes} /> : <p class="muted">Nothing changed.</p>}
    </Section>
  );
}

function RouteNote({ note }: { note: Note }) {
  const taken = listOf(note.to).map(words);
  const stated = listOf(note.candidates).map((one) =>
    isObject(one)
      ? { name: words(one.name), confidence: numberOf(one.confidence) }
      : { name: words(one), confidence: null },
  );
  const unstated = taken.filter((name) => !stated.some((one) => one.name === name));
  const candidates = [...unstated.map((name) => ({ name, confidence: null })), ...stated];
  return (
    <Section title="Route" copy={note}>
      <Facts
        facts={{
          From: words(note.source),
          To: taken.join(", ") || "the end",
          Intent: words(note.intent),
          Confidence: numberOf(note.confidence) !== null && percent(numberOf(note.confidence)),
          Mode: words(note.mode),
        }}
      />
      {stated.length > 0 && (
        <div class="candidates">
          <Paged items={candidates}>
            {({ name, confidence }) => {
              const chosen = taken.includes(name);
              const share = confidence ?? (chosen ? numberOf(note.confidence) : null);
              return (
                <div class={chosen ? "candidate taken" : "candidate"}>
                  <b title={name}>{name}</b>
                  <span class="verdict">
                    <span>
                      {chosen ? (
                        <>
                          <Icon name="ok" /> taken
                        </>
                      ) : (
                        "not taken"
                      )}
                    </span>
                    {share !== null && <span>{percent(share)}</span>}
                  </span>
                  {share !== null && <Meter share={share} />}
                </div>
              );
            }}
          </Paged>
        </div>
      )}
    </Section>
  );
}

/** The ranked items of a context note, whatever shape the program gave them. */
export const contextItems = (note: Note | null | undefined) =>
  listOf(note?.items).map((item): Record<string, unknown> =>
    isObject(item) ? item : { content: item },
  );

function ContextNote({ note, inStore }: { note: Note; inStore: boolean }) {
  const items = contextItems(note);
  const best = items.reduce((most, item) => Math.max(most, numberOf(item.score) ?? 0), 1);
  return (
    <Section title="Context" copy={items}>
      <Facts facts={{ Query: words(note.query) }} />
      {!items.length && <p class="muted">Nothing was found.</p>}
      <Paged items={items} page={20}>
        {(item, i) => {
          const score = numberOf(item.score);
          const hops = numberOf(item.hops);
          return (
            <div class="ranked">
              <div class="ranked-head">
                <span class="rank">{numberOf(item.rank) ?? i + 1}</span>
                <b>{words(item.name ?? item.id) || "Item"}</b>
                <span class="spacer" />
                {inStore && item.id != null && (
                  <button
                    class="link"
                    onClick={() => setParams({ view: "store", node: words(item.id) })}
                  >
                    Show in store
                  </button>
                )}
                {score !== null && <Meter share={score / best} />}
                {score !== null && <span class="score">{+score.toPrecision(3)}</span>}
              </div>
              {typeof item.content === "string" ? (
                <LongText text={item.content} preview={400} />
              ) : (
                item.content != null && <Value value={item.content} open={1} />
              )}
              <Facts
                facts={{
                  Source: [words(item.source), hops ? plural(hops, "hop") : ""]
                    .filter(Boolean)
                    .join(" · "),
                  Path: listOf(item.path).map(words).join(" → "),
                  Reasons: listOf(item.reasons).map(words).join("; "),
                }}
              />
            </div>
          );
        }}
      </Paged>
    </Section>
  );
}

function LogNote({ note }: { note: Note }) {
  const error = isObject(note.error) ? note.error : {};
  const exception = [error.type, error.message].map(words).filter(Boolean).join(": ");
  const traceback = error.traceback ? asText(error.traceback) : "";
  return (
    <Section title={`Logged ${words(note.level)}`} copy={traceback || note.text}>
      {note.text != null && <LongText text={asText(note.text)} preview={1500} />}
      <Facts
        facts={{
          Exception: exception,
          "Raised at": words(error.where),
          Logger: words(note.logger),
          "Logged at": words(note.where),
        }}
      />
      {traceback && <Traceback text={traceback} />}
    </Section>
  );
}

export function Traceback({ text }: { text: string }) {
  return (
    <Fold summary="Traceback">
      <div class="value traceback" tabIndex={0} role="group" aria-label="Traceback">
        <LongText text={text} preview={20_000} />
      </div>
    </Fold>
  );
}

function titleOf(note: Note): string {
  if (note.kind === "approval") {
    return note.approved == null ? "Approval asked" : note.approved ? "Approved" : "Rejected";
  }
  if (note.kind === "validation") return note.ok === false ? "Validation failed" : "Validated";
  const titles: Record<string, string> = { pause: "Paused", resume: "Resumed" };
  if (Object.hasOwn(titles, note.kind)) return titles[note.kind]!;
  return capitalised(note.kind);
}

export function NoteSection({ note, inStore }: { note: Note; inStore: boolean }) {
  if (note.kind === "state") return <StateNote note={note} />;
  if (note.kind === "log") return <LogNote note={note} />;
  if (note.kind === "route") return <RouteNote note={note} />;
  if (note.kind === "context") return <ContextNote note={note} inStore={inStore} />;
  const { kind, time: _, ...fields } = note;
  if (kind === "text") {
    return (
      <Section title="Text" copy={fields.text}>
        <Markdown text={asText(fields.text)} />
      </Section>
    );
  }
  // The title says how an approval or a validation came out.
  const stated = Object.entries(fields).filter(
    ([name, value]) => value !== null && name !== "approved" && name !== "ok",
  );
  const shown = (value: unknown) =>
    typeof value === "object" ? (
      <Value value={value} />
    ) : (
      <LongText text={asText(value)} preview={600} />
    );
  return (
    <Section title={titleOf(note)} copy={fields}>
      <Facts
        facts={Object.fromEntries(stated.map(([name, value]) => [capitalised(name), shown(value)]))}
      />
    </Section>
  );
}

/** What the program printed, which is noted piece by piece. */
export function Printed({ notes }: { notes: Note[] }) {
  const text = notes.map((note) => (note.kind === "output" ? asText(note.text) : "")).join("");
  if (!text) return null;
  return (
    <Section title="Printed" copy={text}>
      <div class="value">
        <LongText text={text} />
      </div>
    </Section>
  );
}
