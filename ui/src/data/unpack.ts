/** Reads the table of shared values that views/inspector/packing.py writes into a single file. */

import { type Item, itemOf, listFrom, objectFrom, parse } from "./json";

type Entry =
  | ["v", unknown]
  | ["j", json: string]
  | ["o", keys: number, values: number]
  | ["l", earlier: number, last: number]
  | ["s", base: number, keep: number, add: string];

export interface Packed {
  run: string;
  answers: Record<string, number>;
  table: Entry[];
}

function itemsOf(table: Entry[], index: number): Item[] {
  const items: Item[] = [];
  for (let link = table[index]!; link[0] === "l"; link = table[link[1]]!) {
    const entry = table[link[2]]!;
    const holder = entry[0] === "j" ? parse(`[${entry[1]}]`) : [unpack(table, link[2])];
    items.push(itemOf(holder, "0"));
  }
  return items.reverse();
}

export function unpack(table: Entry[], index: number): unknown {
  const entry = table[index]!;
  switch (entry[0]) {
    case "v":
      return entry[1];
    case "j":
      return parse(entry[1]);
    case "o":
      return objectFrom(unpack(table, entry[1]) as string[], itemsOf(table, entry[2]));
    case "l":
      return listFrom(itemsOf(table, index));
    case "s": {
      const links = [];
      let link: Entry = entry;
      for (; link[0] === "s"; link = table[link[1]]!) links.push(link);
      return links.reduceRight((text, [, , keep, add]) => text.slice(0, keep) + add, `${link[1]}`);
    }
  }
}
