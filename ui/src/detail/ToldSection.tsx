import { Value } from "../common/Value";
import type { Told } from "../data/types";
import { Section } from "./Section";

/** The result that a model was sent for a tool that failed. */
export function ToldSection({ told, select }: { told: Told; select: (id: string) => void }) {
  const { text, span, row, remark } = told;
  const place = span && (
    <button class="link" onClick={() => select(span)}>
      in row {row}
    </button>
  );
  return (
    <Section title="What the model was told" copy={text ?? undefined} aside={place}>
      {text === null ? <p class="muted">{remark}</p> : <Value value={text} />}
    </Section>
  );
}
