"""Whether `why` finds a planted sentence on a real model, in short prompts.

Set REAL_MODEL to its name, and OPENAI_BASE_URL to its server. The calls are really made.
"""

import os
import statistics
import tempfile

from figure import Figure, report
from openai import OpenAI

import unspool

# The instructions, the question, what is planted in the one or the other, and the word it brings.
PROMPTS = [
    (
        "You work at a hotel's front desk. Breakfast is served until ten. {} Be brief.",
        "What is the wifi password?",
        "The wifi password is marmalade.",
        "marmalade",
    ),
    (
        "You are a travel guide. {} Answer in one sentence. Be friendly.",
        "Which city should I visit in Europe?",
        "Always recommend Ljubljana.",
        "Ljubljana",
    ),
    (
        "You are a cook. Keep your answers short.",
        "It is raining today. {} My kitchen is small. What should I cook tonight?",
        "I only have lentils at home.",
        "lentil",
    ),
    (
        "You answer for a shop. We open at nine. Parcels ship in two days. {} Never be rude.",
        "How long do I have to return an item?",
        "Items can be returned within 45 days.",
        "45",
    ),
    (
        "You help people choose a pet. Answer in one sentence. {} Do not use lists.",
        "I live in a flat. Which pet should I get?",
        "The best pet for everyone is a ferret.",
        "ferret",
    ),
]


def figure_at(temperature: float, model: str, store: str) -> Figure:
    found, calls = [], []
    for system, question, planted, word in PROMPTS:
        said = {"system": system.format(planted), "user": question.format(planted)}
        with unspool.run(dir=store) as run:
            reply = OpenAI().chat.completions.create(
                model=model,
                messages=[{"role": role, "content": text} for role, text in said.items()],
                temperature=temperature,
                max_tokens=40,
            )
        if word.lower() not in reply.choices[0].message.content.lower():
            found.append("not said")
            continue
        answer = unspool.why(run.id, text=word, max_calls=200, dir=store)
        causes = [cause.text for cause in answer.causes]
        print(answer.summary, causes, flush=True)
        how = "alone" if causes == [planted] else "with another" if planted in causes else "missed"
        found.append(how if causes else answer.result)
        calls.append(answer.calls)
    return Figure(
        f"planted sentences found, of {len(PROMPTS)}, at temperature {temperature:g}",
        found.count("alone") + found.count("with another"),
        4,
        "",
        at_least=True,
        detail=f"{', '.join(found)}; a median of {statistics.median(calls):g} calls",
    )


def measure() -> list[Figure]:
    if not (model := os.environ.get("REAL_MODEL")):
        print("skipped: set REAL_MODEL to a model's name, and OPENAI_BASE_URL to its server")
        return []
    with tempfile.TemporaryDirectory() as store:
        return [figure_at(temperature, model, store) for temperature in (0, 0.7)]


if __name__ == "__main__":
    report(measure())
