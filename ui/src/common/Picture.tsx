/** An embedded picture, which a click opens at its full size. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "./controls";

interface Props {
  src: string;
  alt: string;
}

export function FullPicture({ src, alt, onClose }: Props & { onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [size, setSize] = useState("");
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = () => dialog.current!.close();
  return (
    <dialog ref={dialog} class="full-picture" aria-label={alt} onClick={close} onClose={onClose}>
      <div class="section-head">
        <h2>{alt}</h2>
        <span class="muted">{size}</span>
        <span class="spacer" />
        <IconButton icon="close" label="Close" onClick={close} />
      </div>
      <div class="pixels" tabIndex={0} role="group" aria-label="The picture at full size">
        <img
          src={src}
          alt={alt}
          onLoad={({ currentTarget: img }) => setSize(`${img.naturalWidth} × ${img.naturalHeight}`)}
        />
      </div>
    </dialog>
  );
}

export function Picture({ src, alt }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button class="opens-picture" title="Open at full size" onClick={() => setOpen(true)}>
        <img class="picture" src={src} alt={alt} />
      </button>
      {open && <FullPicture src={src} alt={alt} onClose={() => setOpen(false)} />}
    </>
  );
}
