import type { Comparison } from "../data/types";
import { runHref } from "../route";

/** Links to the span where two runs part, in each that has it. `names` say which is which. */
export function Parting({ found, names }: { found: Comparison; names: [string, string] }) {
  const first = found.first_divergence;
  return (
    <>
      {(["a", "b"] as const).map((side, i) => {
        const place = first?.[side];
        return (
          place && (
            <a href={runHref(found[side], { span: place.span })}>
              Open row {place.row} of {names[i]}
            </a>
          )
        );
      })}
    </>
  );
}
