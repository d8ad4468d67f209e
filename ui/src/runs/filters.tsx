import { Select } from "../common/controls";
import { useSettled } from "../common/hooks";
import { route, setParams } from "../route";
import { filterOf } from "./listing";

const STATUSES = ["running", "ok", "warning", "failed", "paused", "cancelled", "interrupted"];

const CHOICES: Record<"status" | "since", (readonly [string, string])[]> = {
  status: [
    ["", "Any status"],
    ...STATUSES.map((s) => [s, s[0]!.toUpperCase() + s.slice(1)] as const),
  ],
  since: [
    ["", "Any time"],
    ["1h", "Last hour"],
    ["24h", "Last 24 hours"],
    ["7d", "Last 7 days"],
    ["30d", "Last 30 days"],
  ],
};

export function Filter({ name, label }: { name: keyof typeof CHOICES; label: string }) {
  const value = route.value.params[name] ?? "";
  const known = CHOICES[name].some(([choice]) => choice === value);
  const options = known ? CHOICES[name] : [...CHOICES[name], [value, value] as const];
  return <Select {...{ label, value, options }} onChange={(to) => setParams({ [name]: to })} />;
}

/** The page's filter for the API. While somebody is `typing`, it is still the one before. */
export function usePageFilter() {
  const filter = filterOf(route.value.params);
  const query = useSettled(filter.query ?? "");
  return {
    filter: { ...filter, query },
    typing: query !== (filter.query ?? ""),
    filtered: Object.values(filter).some(Boolean),
  };
}
