/** Recorded text. It never becomes markup of its own choosing, and never causes a request. */

import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";
import { createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { count, head } from "../format";
import { asMarkdown } from "../preferences";
import { Switch } from "./controls";
import { Icon } from "./Icon";
import { FullPicture, Picture } from "./Picture";

const PREVIEW = 4000;
const MOST_SHOWN = 256_000;
const LONGEST_MARKDOWN = 20_000;

/** Whether somebody asked to see all of the texts and values inside. */
export const Expanded = createContext(false);

export const isInlineImage = (url: string) =>
  /^data:image\/(png|jpe?g|gif|webp|avif);base64,/i.test(url.slice(0, 40));

const markdown = new MarkdownIt({ html: false, breaks: true }).disable("entity");
markdown.renderer.rules.image = (tokens, index) => {
  const { escapeHtml } = markdown.utils;
  const url = String(tokens[index]!.attrGet("src") ?? "");
  const alt = escapeHtml(tokens[index]!.content);
  if (isInlineImage(url)) return `<img src="${escapeHtml(url)}" alt="${alt}">`;
  return `<code>image not fetched: ${alt} ${escapeHtml(url)}</code>`;
};

DOMPurify.addHook("afterSanitizeAttributes", (element) => {
  if (element.tagName !== "A") return;
  element.setAttribute("target", "_blank");
  element.setAttribute("rel", "noopener noreferrer");
  element.setAttribute("title", element.getAttribute("href") ?? "");
});

const TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr img li ol p pre s strong ul";
const ALLOWED = {
  ALLOWED_TAGS: `${TAGS} table tbody td th thead tr`.split(" "),
  ALLOWED_ATTR: ["href", "src", "alt", "start"],
  ADD_URI_SAFE_ATTR: ["start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
};

export const MarkdownSwitch = () => (
  <Switch on={asMarkdown.value} onChange={(on) => (asMarkdown.value = on)}>
    Markdown
  </Switch>
);

/** Markdown drops characters, as from `__init__.py`, so it is rendered only on request. */
export function Markdown({ text }: { text: string }) {
  const plain = !asMarkdown.value || text.length > LONGEST_MARKDOWN;
  const html = useMemo(
    () => (plain ? "" : DOMPurify.sanitize(markdown.render(text), ALLOWED)),
    [text, plain],
  );
  const [opened, setOpened] = useState<HTMLImageElement | null>(null);
  // Markdown that shows nothing, such as a lone link definition, must not hide its text.
  if (!html) return <LongText text={text} />;
  const onClick = ({ target }: Event) =>
    target instanceof HTMLImageElement && !target.closest("a") && setOpened(target);
  return (
    <>
      <div class="markdown" onClick={onClick} dangerouslySetInnerHTML={{ __html: html }} />
      {opened && (
        <FullPicture
          src={opened.src}
          alt={opened.alt || "Recorded image"}
          onClose={() => setOpened(null)}
        />
      )}
    </>
  );
}

function download(text: string) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "value.txt" }).click();
  URL.revokeObjectURL(href);
}

interface LongTextProps {
  text: string;
  preview?: number;
  /** Whether a text that is an embedded picture shows as one. */
  pictures?: boolean;
}

/** Plain text; of a long one the start, as laying out megabytes would freeze the page. */
export function LongText({ text, preview = PREVIEW, pictures = true }: LongTextProps) {
  const [asked, setShown] = useState(preview);
  const shown = useContext(Expanded) ? MOST_SHOWN : asked;
  if (pictures && isInlineImage(text)) return <Picture src={text} alt="Recorded image" />;
  if (text.length <= shown) return <span class="long-text">{text}</span>;
  return (
    <span class="long-text">
      {head(text, shown)}…
      <span class="more">
        {count(text.length - shown)} more characters
        {shown < MOST_SHOWN && (
          <button onClick={() => setShown(Math.min(MOST_SHOWN, shown * 8))}>Show more</button>
        )}
        <button onClick={() => download(text)}>
          <Icon name="download" /> Download
        </button>
      </span>
    </span>
  );
}
