/** Reads the table of shared values that views/pages/packing.py writes into a single file. */

type Entry =
  | ["v", unknown]
  | ["o", keys: number, values: number]
  | ["l", earlier: number, last: number]
  | ["s", base: number, keep: number, add: string];

export interface Packed {
  run: string;
  answers: Record<string, number>;
  table: Entry[];
}

export function unpack(table: Entry[], index: number): unknown {
  const entry = table[index]!;
  switch (entry[0]) {
    case "v":
      return entry[1];
    case "o": {
      const values = unpack(table, entry[2]) as unknown[];
      const keys = unpack(table, entry[1]) as string[];
      return Object.fromEntries(keys.map((key, i) => [key, values[i]]));
    }
    case "l": {
      const items = [];
      for (let link: Entry = entry; link[0] === "l"; link = table[link[1]]!) {
        items.push(unpack(table, link[2]));
      }
      return items.reverse();
    }
    case "s": {
      const links = [];
      let link: Entry = entry;
      for (; link[0] === "s"; link = table[link[1]]!) links.push(link);
      return links.reduceRight((text, [, , keep, add]) => text.slice(0, keep) + add, `${link[1]}`);
    }
  }
}
