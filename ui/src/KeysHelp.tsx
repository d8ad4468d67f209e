import { useRef } from "preact/hooks";
import { IconButton } from "./common/controls";
import { useKeys } from "./common/useKeys";

const KEYS = [
  ["↑ ↓", "Move between rows"],
  ["← →", "Fold and unfold"],
  ["j k", "Next and previous hop, or turn of a chat"],
  ["n p", "Next and previous run of the list"],
  ["g b c", "Score the run or turn as good or bad; comment"],
  ["G B C", "The same for the selected span"],
  ["e", "Next place where trouble began"],
  ["/", "Search or filter"],
  ["Enter", "Next hit of the filter; with Shift, the previous"],
  ["f", "Fit the time axis to the selection"],
  ["+ - 0", "Zoom the time axis in, out, and back"],
  ["1 2 3 4 5 6 7", "Switch view"],
  ["Esc", "Clear the filter, then the selection"],
  ["?", "This list"],
] as const;

export function KeysHelp() {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = () => dialog.current?.showModal();
  const close = () => dialog.current?.close();
  useKeys({ "?": open });
  return (
    <>
      <IconButton icon="keys" label="Keyboard shortcuts (?)" onClick={open} />
      <dialog ref={dialog} aria-label="Keyboard shortcuts" onClick={close}>
        <div class="section-head">
          <h2>Keyboard shortcuts</h2>
          <span class="spacer" />
          <IconButton icon="close" label="Close" onClick={close} />
        </div>
        <dl class="facts">
          {KEYS.flatMap(([keys, action]) => [
            <dt>
              {keys.split(" ").map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>,
            <dd>{action}</dd>,
          ])}
        </dl>
      </dialog>
    </>
  );
}
