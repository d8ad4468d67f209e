"""Split the state change of one LangGraph superstep among the steps that made it.

Reducers are the program's code and may have side effects, so none is called here: each step's
share is cut out of the state that LangGraph computed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

State = dict[str, Any]


def states_after_each(before: State, after: State, updates: Sequence[State]) -> Iterator[State]:
    """The state with the first 1, 2, ... updates applied. The last one is `after` itself."""
    last_writer = {key: index for index, update in enumerate(updates) for key in update}
    state = before
    for index, update in enumerate(updates[:-1]):
        state = dict(state)
        for key in update.keys() & after.keys():
            if last_writer[key] == index:
                state[key] = after[key]
            elif (share := _with_share(state.get(key), update[key], after[key])) is not None:
                state[key] = share
        yield {key: state[key] for key in (*after, *state) if key in state}
    if updates:
        yield after


def _with_share(so_far: Any, written: Any, final: Any) -> Any:
    """A value that several steps wrote to, after one more of them. None if that is unknown."""
    if isinstance(final, list):
        return final[: len(so_far or ()) + (len(written) if isinstance(written, list) else 1)]
    if isinstance(final, dict) and isinstance(written, dict):
        return {**(so_far or {}), **{key: final[key] for key in written if key in final}}
    if isinstance(final, set) and isinstance(written, set):
        return (so_far or set()) | (written & final)
    if isinstance(final, str) and isinstance(written, str):
        return joined if final.startswith(joined := (so_far or "") + written) else None
    return None
