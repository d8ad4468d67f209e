import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { CopyButton } from "../common/controls";
import { asText, count } from "../format";

interface SectionProps {
  title: string;
  /** What the copy button copies. */
  copy?: unknown;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, copy, aside, children }: SectionProps) {
  return (
    <div class="section" data-section={title}>
      <div class="section-head">
        <h3>{title}</h3>
        <span class="spacer" />
        {aside}
        {copy !== undefined && !(Array.isArray(copy) && !copy.length) && (
          <CopyButton what={title.toLowerCase()} text={() => asText(copy, 2)} />
        )}
      </div>
      {children}
    </div>
  );
}

/** Names and values; those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">{known.flatMap(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
  );
}

interface PagedProps<T> {
  items: T[];
  page?: number;
  children: (item: T, index: number) => ComponentChildren;
}

/** The first items of a list that may be very long. */
export function Paged<T>({ items, page = 50, children }: PagedProps<T>) {
  const [limit, setLimit] = useState(page);
  return (
    <>
      {items.slice(0, limit).map(children)}
      {items.length > limit && (
        <span class="more">
          {count(items.length - limit)} more
          <button onClick={() => setLimit(limit + page * 4)}>Show more</button>
        </span>
      )}
    </>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  children: ComponentChildren;
}

/** Draws its content only once it is opened. */
export function Fold({ summary, children }: FoldProps) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}

export function Meter({ share }: { share: number }) {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${Math.min(1, Math.max(0, share)) * 100}%` }} />
    </span>
  );
}
