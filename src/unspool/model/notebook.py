"""A run as a notebook shows it: the inspector's single file, in a frame of its own."""

from __future__ import annotations

import html
import io

# A notebook stores what it shows, and grows slow with more than this.
MOST_CHARACTERS = 15_000_000
_HEIGHT_PX = 620


def inline_page(run: object) -> str:
    """The frame has no access to the notebook, and its page may load nothing."""
    import unspool  # The public `show`, as the cell itself could call it.

    unspool.show(run, "html", file=(page := io.StringIO()))
    if page.tell() > MOST_CHARACTERS:
        return (
            f"<p><code>{html.escape(repr(run))}</code> is too large to keep in a notebook. "
            "Open it with <code>unspool.serve(run, wait=False)</code>.</p>"
        )
    return (
        '<iframe title="unspool inspector" sandbox="allow-scripts allow-downloads" '
        f'style="width: 100%; height: {_HEIGHT_PX}px; border: 1px solid #8884; resize: vertical" '
        f'srcdoc="{html.escape(page.getvalue())}"></iframe>'
    )
