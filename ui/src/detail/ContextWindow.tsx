/** How a model call's input divides. Only the total and the cached tokens are the provider's. */

import type { ContextWindow as Divided } from "../data/types";
import { count, percent, plural } from "../format";
import { Section } from "./Section";

export const totalText = ({ tokens, counted }: Divided) =>
  `${counted ? "" : "~"}${plural(tokens, "token")}`;

export function ContextWindow({ divided }: { divided: Divided }) {
  const { tokens, counted, cached, shares } = divided;
  const width = (part: number) => ({ width: `${(part / tokens) * 100}%` });
  return (
    <Section title="What is in the context">
      <div class="window" aria-hidden="true">
        {shares.map((share) => (
          <span class={`part-${share.part}`} style={width(share.tokens)} />
        ))}
      </div>
      <table class="shares">
        <tbody>
          {shares.map((share) => (
            <tr>
              <th class={`swatch part-${share.part}`} scope="row">
                {share.title} {share.remark && <span class="muted">{share.remark}</span>}
              </th>
              <td class="figure muted">{!!share.cached && `~${count(share.cached)} cached`}</td>
              <td class="figure">~{count(share.tokens)}</td>
              <td class="figure muted">{percent(share.tokens / tokens)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <p class="muted remark">
        {counted
          ? `The provider counted ${totalText(divided)}` +
            (cached === null ? ". " : `, ${count(cached)} of them cached. `)
          : "The provider stated no count. "}
        A figure with ~ is estimated from the length of the text.
      </p>
    </Section>
  );
}
