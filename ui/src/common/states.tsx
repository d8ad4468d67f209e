/** What a panel shows when it has no content. */

import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { ApiError } from "../data/source";
import { Icon } from "./Icon";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <p class="title">{title}</p>
      {children}
    </div>
  );
}

export const Loading = ({ text = "Loading…" }: { text?: string }) => (
  <div class="empty loading" role="status">
    {text}
  </div>
);

/** A message of unspool's, whose `quoted` parts are code. */
export const Phrase = ({ text }: { text: string }) => (
  <>{text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? <code>{piece}</code> : piece))}</>
);

/** Code keeps its letter case, also at the start. */
const sentence = (text: string) => (text.startsWith("`") ? "" : "sentence");

export function Problem({ error, children }: { error: ApiError; children?: ComponentChildren }) {
  return (
    <div class="empty" role="alert">
      <p class={`title ${sentence(error.message)}`}>
        <Phrase text={error.message} />
      </p>
      {error.hint && (
        <p class={sentence(error.hint)}>
          <Phrase text={error.hint} />
        </p>
      )}
      {children}
    </div>
  );
}

export const Pending = ({ error, text }: { error?: ApiError; text?: string }) =>
  error ? <Problem error={error} /> : <Loading text={text} />;

export function Banner({ children }: { children: ComponentChildren }) {
  return (
    <div class="banner" role="status">
      <Icon name="warning" />
      <span>{children}</span>
    </div>
  );
}

/** Keeps a fault in drawing to the panel where it happened. */
export function Contained({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((thrown) => console.error(thrown));
  if (!error) return <>{children}</>;
  return (
    <Empty title="This could not be shown">
      <p>{String(error)}</p>
      <button onClick={reset}>Try again</button>
    </Empty>
  );
}
