import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";
import { useKeys } from "./useKeys";

interface IconButtonProps {
  icon: string;
  label: string;
  onClick: (() => void) | undefined;
  disabled?: boolean;
  "aria-pressed"?: boolean;
}

export function IconButton({ icon, label, ...rest }: IconButtonProps) {
  return (
    <button type="button" class="quiet" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

async function copy(text: string) {
  try {
    return await navigator.clipboard.writeText(text);
  } catch {
    // There is no such API on plain HTTP, nor in a notebook's frame.
  }
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function CopyButton({ what, text }: { what: string; text: () => string }) {
  const [done, setDone] = useState(false);
  const onClick = async () => {
    await copy(text());
    setDone(true);
    setTimeout(() => setDone(false), 1200);
  };
  const label = done ? "Copied" : `Copy ${what}`;
  return <IconButton icon={done ? "ok" : "copy"} label={label} onClick={onClick} />;
}

export function Command({ text, what = "command" }: { text: string; what?: string }) {
  return (
    <div class="command">
      <code>{text.split(" ").flatMap((word, i) => [i ? " " : "", <span>{word}</span>])}</code>
      <CopyButton what={what} text={() => text} />
    </div>
  );
}

interface SearchBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  onKey?: (event: KeyboardEvent) => void;
  /** Only one box of a page can take the `/` key. */
  hasKey?: boolean;
}

export function SearchBox({ label, value, onChange, onKey, hasKey = true }: SearchBoxProps) {
  const input = useRef<HTMLInputElement>(null);
  useKeys(hasKey ? { "/": () => input.current?.select() } : {});
  return (
    <label class="search-box">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Escape" && !value) event.currentTarget.blur();
          onKey?.(event);
        }}
      />
      {hasKey && !value && <kbd aria-hidden="true">/</kbd>}
    </label>
  );
}

interface SelectProps {
  label: string;
  value: string;
  options: (readonly [value: string, text: string])[];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: SelectProps) {
  return (
    <select aria-label={label} value={value} onChange={(e) => onChange(e.currentTarget.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

interface SwitchProps {
  on: boolean;
  onChange: (on: boolean) => void;
  children: ComponentChildren;
}

export function Switch({ on, onChange, children }: SwitchProps) {
  return (
    <label class="switch">
      <input type="checkbox" role="switch" checked={on} onChange={() => onChange(!on)} />
      {children}
    </label>
  );
}

interface TabsProps {
  label: string;
  tabs: { name: string; href: string; current: boolean }[];
}

/** Links, as each tab has an address. */
export function Tabs({ label, tabs }: TabsProps) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ name, href, current }) => (
        <a key={name} href={href} aria-current={current ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}

interface SortHeadingProps {
  look?: string;
  active: boolean;
  ascending: boolean;
  onSort: () => void;
  children: ComponentChildren;
}

export function SortHeading({ look, active, ascending, onSort, children }: SortHeadingProps) {
  const way = ascending ? "ascending" : "descending";
  return (
    <th class={look} scope="col" aria-sort={active ? way : undefined}>
      <button class="sorts" onClick={onSort}>
        {children}
        <Icon name={active && ascending ? "up" : "down"} />
      </button>
    </th>
  );
}
