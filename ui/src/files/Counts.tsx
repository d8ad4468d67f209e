import { count } from "../format";

/** The numbers of lines that were added and removed. */
export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="plus">+{count(added)}</span>}{" "}
      {removed > 0 && <span class="minus">−{count(removed)}</span>}
    </span>
  );
}
