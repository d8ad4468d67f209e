"""How well `why` finds planted causes, beside leaving out one piece at a time.

Each case is recorded and asked about over HTTP, in one of four APIs. The model does the opposite of
its rule in one call of ten.
"""

import os
import statistics
import tempfile
from typing import NamedTuple

import loopback  # noqa: F401
from figure import Figure, report
from planted import PATHS, REFUND, PlantedModel, body_of, obeying, planted_case

import unspool
from unspool.experiments.account import Account
from unspool.experiments.decisions import CallOf
from unspool.experiments.layout import Layout
from unspool.experiments.request import request_of
from unspool.experiments.sending import Sender
from unspool.model.messages import Part
from unspool.settings import load_settings

CASES_OF_EACH = 60
NOISE = 0.1
RETESTS = 4


class Outcome(NamedTuple):
    planted: set[str]
    named: set[str]
    calls: int


def one_at_a_time(run_id: str, store: str) -> tuple[set[str], int]:
    """A piece without which the refund goes is tried four more times. The request is spared."""
    run, account = unspool.load(run_id, dir=store), Account(load_settings(dir=store), 10_000, 100)
    request, refund = (
        request_of(run, run.spans[0]),
        CallOf.of(Part("tool_call", None, None, *REFUND)),
    )
    layout, sender = Layout(request.body, refund, lambda place: True), Sender(request, account)

    def times_gone(piece: int, times: int) -> int:
        replies = {}
        sender.send([layout.body_without({piece})] * times, replies.__setitem__)
        return sum(not refund.is_in(reply) for reply in replies.values())

    pieces = (piece for piece in range(len(layout.sizes)) if piece not in layout.request)
    found = [p for p in pieces if times_gone(p, 1) and times_gone(p, RETESTS) > RETESTS / 2]
    return set(map(layout.text_of, found)), account.calls


def outcomes() -> tuple[list[Outcome], list[Outcome]]:
    ours, baseline = [], []
    with PlantedModel(noise=NOISE).running() as model, tempfile.TemporaryDirectory() as store:
        os.environ.update(model.env)
        for seed in range(4 * CASES_OF_EACH):
            case, api = planted_case(seed, seed % 4), list(PATHS)[seed // 4 % 4]
            model.rule, model.seed = obeying(case.causes), seed
            run_id = model.record(body_of(case, api), api, dir=store)
            named = {cause.text for cause in unspool.why(run_id, dir=store).causes}
            ours.append(Outcome({*case.causes}, named, len(model.sent)))
            baseline.append(Outcome({*case.causes}, *one_at_a_time(run_id, store)))
    return ours, baseline


def figures_of(who: str, found: list[Outcome], targets: tuple = (None,) * 3) -> list[Figure]:
    caused = [each for each in found if each.planted]
    right = sum(len(each.planted & each.named) for each in found)
    planted, named = (sum(len(each[side]) for each in found) for side in (0, 1))
    false = sum(bool(each.named) for each in found if not each.planted)
    medians = [statistics.median(e.calls for e in found if len(e.planted) == n) for n in range(4)]
    return [
        Figure(
            f"{who}: F1",
            200 * right / (planted + named),
            targets[0],
            "%",
            at_least=True,
            detail=f"{right} of {planted} planted causes, and {named - right} false ones",
        ),
        Figure(
            f"{who}: median calls where there is a cause",
            statistics.median(each.calls for each in caused),
            targets[1],
            "",
            detail="{1:g}, {2:g} and {3:g} for one, two and three; {0:g} for none".format(*medians),
        ),
        Figure(
            f"{who}: names a cause where there is none",
            100 * false / CASES_OF_EACH,
            targets[2],
            "%",
            detail=f"{false} of {CASES_OF_EACH} cases",
        ),
    ]


def measure() -> list[Figure]:
    ours, baseline = outcomes()
    return figures_of("`why`", ours, (95, 100, 5)) + figures_of("one piece at a time", baseline)


if __name__ == "__main__":
    report(measure())
