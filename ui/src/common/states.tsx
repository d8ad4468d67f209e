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

export const Loading = () => (
  <div class="empty loading" role="status">
    Loading…
  </div>
);

/** A message of unspool's, whose `quoted` parts are code. */
export const Phrase = ({ text }: { text: string }) => (
  <>{text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? <code>{piece}</code> : piece))}</>
);

export function Problem({ error, children }: { error: ApiError; children?: ComponentChildren }) {
  return (
    <div class="empty" role="alert">
      <p class="title sentence">
        <Phrase text={error.message} />
      </p>
      {error.hint && (
        <p class="sentence">
          <Phrase text={error.hint} />
        </p>
      )}
      {children}
    </div>
  );
}

export const Pending = ({ error }: { error?: ApiError }) =>
  error ? <Problem error={error} /> : <Loading />;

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
