import { Select } from "../common/controls";
import { route, setParams } from "../route";

const STATUSES = ["running", "ok", "warning", "failed", "paused", "cancelled", "interrupted"];

const CHOICES = {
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
} as const;

type Name = keyof typeof CHOICES;

/** The filter's value in the address, unless it is not one of the choices. */
export const chosen = (name: Name): string =>
  CHOICES[name].find(([value]) => value === route.value.params[name])?.[0] ?? "";

export function Filter({ name, label }: { name: Name; label: string }) {
  const onChange = (value: string) => setParams({ [name]: value });
  return (
    <Select label={label} value={chosen(name)} options={[...CHOICES[name]]} onChange={onChange} />
  );
}
