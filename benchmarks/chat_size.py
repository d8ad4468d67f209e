"""The file of a long chat through the OpenAI client, against its unique text."""

import os
import tempfile
from unittest import mock

from figure import Figure, report
from loopback import models
from texts import Texts

import unspool


def chat(turns: int, stream: bool) -> tuple[int, int]:
    """The sizes of the file and of all that was said. A turn is about 1 kB."""
    from openai import OpenAI

    texts, messages = Texts(), []
    with tempfile.TemporaryDirectory() as store, OpenAI() as client:
        with unspool.run("chat", dir=store) as run:
            for _ in range(turns):
                messages.append({"role": "user", "content": texts.of(500)})
                reply = client.chat.completions.create(
                    model="gpt-4o-mini", messages=messages, stream=stream
                )
                said = (
                    "".join(
                        chunk.choices[0].delta.content or "" for chunk in reply if chunk.choices
                    )
                    if stream
                    else reply.choices[0].message.content
                )
                messages.append({"role": "assistant", "content": said})
        return os.path.getsize(run), sum(len(message["content"]) for message in messages)


def measure() -> list[Figure]:
    with models() as env, mock.patch.dict(os.environ, env):
        sizes = {"plain": chat(100, False), "streamed": chat(100, True)}
        long, _ = chat(1000, False)
    short = sizes["plain"][0]
    return [
        *(
            Figure(
                f"file of a 100-turn chat, {name}, against its unique text",
                stored / said,
                5,
                detail=f"{stored:,} B against {said:,} B",
            )
            for name, (stored, said) in sizes.items()
        ),
        Figure(
            "file of 1,000 turns, against 100",
            long / short,
            12,
            detail=f"{long:,} B against {short:,} B",
        ),
    ]


if __name__ == "__main__":
    report(measure())
