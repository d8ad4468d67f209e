"""`unspool.why`: prove by experiment which part of a prompt caused a decision."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from unspool.analysis.facts import Facts, label
from unspool.analysis.load import Reference
from unspool.experiments.account import INTERRUPTED, Account
from unspool.experiments.decisions import CallOf, SayingAbout, decided_in
from unspool.experiments.layout import Layout
from unspool.experiments.questions import Question, question_in
from unspool.experiments.request import has_media, request_of
from unspool.experiments.search import FEWEST_CALLS, USUAL_CALLS, Findings, Search
from unspool.experiments.sending import Sender
from unspool.experiments.sources import source_of
from unspool.experiments.storing import store
from unspool.experiments.summary import label_counts, summary_of
from unspool.experiments.users_request import Place
from unspool.model.errors import UnspoolError
from unspool.model.messages import Reply
from unspool.model.runs import Run
from unspool.model.text import one_line, plural
from unspool.model.why import Quote, Why
from unspool.model.wording import cost
from unspool.opening import open_run
from unspool.settings import load_settings
from unspool.values.masking.masker import masker_for
from unspool.values.masking.rules import with_rules_of

_MOST_NEEDED = 6
_MEDIA_STAYED = "pictures and files stayed in every call, so they were not tested"


def why(
    run: Reference = "last",
    span: str | int | None = None,
    *,
    text: str | None = None,
    follow: bool = False,
    model: str | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    allow_hosts: str | Iterable[str] = (),
    dir: str | os.PathLike[str] | None = None,
) -> Why:
    """Find the cause of a tool call, by default of the last action, as `unspool why` does.

    It makes paid model calls: at most 200 and for $1, unless `max_calls` or `max_cost` say
    otherwise. Ctrl-C gives what is known by then.
    """
    hosts = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    account = Account(load_settings(dir=dir), max_calls, max_cost, hosts)
    return Inquiry(open_run(run, dir=dir), account, model).answer(span, text, follow=follow)


class Inquiry:
    """`announce` is told the estimate, before any call is sent."""

    def __init__(
        self,
        run: Run,
        account: Account,
        model: str | None = None,
        announce: Callable[[str], object] = lambda words: None,
    ) -> None:
        self._run, self._facts, self._account = run, Facts(run), account
        self._model, self._announce = model, announce
        self._settings = with_rules_of(run.info, account.settings)

    def answer(self, span: str | int | None, text: str | None, *, follow: bool = False) -> Why:
        first = self._ask(question_in(self._facts, span, text, self._settings))
        account, links, asked = self._account, [first], {first.call}
        for link in links if follow else ():  # It grows meanwhile.
            for cause in link.causes:
                source = self._facts.span(cause.span)
                if source is None or source.call is None or source.id in asked:
                    continue
                if account.cancelled.is_set():
                    break
                asked.add(source.id)
                try:
                    links.append(self._ask(Question(source, source, SayingAbout(cause.text))))
                except UnspoolError as error:
                    link.notes.append(f"{label(source)} was not followed: {error.message}")
        return replace(first, chain=links[1:], calls=account.calls, cost_usd=account.cost_usd)

    def _ask(self, question: Question) -> Why:
        account, decision = self._account, question.decision
        request = request_of(self._run, question.call, self._model)
        prompt = request.wire.read_request(request.body, "")
        offered = {tool.name for tool in prompt.tools}
        if isinstance(decision, CallOf) and decision.tool not in offered:
            raise UnspoolError(
                f"{label(question.call)} holds no definition of {one_line(decision.tool)}",
                hint="record the program itself with `unspool run`, which keeps the whole request",
            )
        sender = Sender(request, account)

        def is_users(place: Place) -> bool:
            return source_of(self._facts, question.call, place.text, place.piece.text) is None

        layout = Layout(request.body, decision, is_users)
        self._announce(self._estimate(question, request.model, len(layout.sizes), sender))
        others: dict[frozenset[int], list[Reply]] = defaultdict(list)

        def ask(left_out: Sequence[Collection[int]]) -> list[bool]:
            sets, replies = list(map(frozenset, left_out)), dict[int, Reply]()
            sender.send(map(layout.body_without, sets), replies.__setitem__)
            repeats = [decision.is_in(replies[place]) for place in range(len(sets))]
            for place in (place for place in replies if not repeats[place]):
                others[sets[place]].append(replies[place])
            return repeats

        calls, spent = account.calls, account.cost_usd
        findings = Search(layout, ask, sender.calls_left).run()
        if findings.stopped == INTERRUPTED:
            account.cancelled.set()
        found = Why(
            *(findings.result, "", decision.in_words, self._run.id),
            *(question.span.id, question.call.id, request.model),
            calls=account.calls - calls,
            stopped=findings.stopped,
            notes=request.notes + [_MEDIA_STAYED] * has_media(prompt),
        )
        if account.cost_usd is not None:
            found.cost_usd = round(account.cost_usd - (spent or 0), 9)
        if findings.result in ("cause", "unstable"):
            left_out = findings.groups[0] if findings.result == "cause" else ()
            found.instead = self._commonest(others[frozenset(left_out)])
        self._describe(found, findings, layout, question)
        try:
            if sender.answered:
                store(self._run, found, self._settings)
        except (UnspoolError, OSError) as error:
            found.notes.append(f"the result was not stored: {getattr(error, 'message', error)}")
        return found

    def _estimate(self, question: Question, model: str, pieces: int, sender: Sender) -> str:
        account, calls = self._account, min(USUAL_CALLS, sender.calls_left())
        limit = plural(account.max_calls, "call")
        if sender.usual_price is None:
            price = f"whose price is unknown; it stops at {limit}"
        else:
            price = f"for about {cost(calls * sender.usual_price)}; "
            price += f"it stops at {limit} or ${account.max_cost:g}"
        doubt = f", and a proof takes at least {FEWEST_CALLS} calls" * (calls < FEWEST_CALLS)
        return (
            f"why {question.decision.in_words}? The request of row {question.call.row} has "
            f"{plural(pieces, 'piece')}. Estimate: {plural(calls, 'call')} to {one_line(model)} "
            f"at {sender.host}, {price}{doubt}"
        )

    def _commonest(self, replies: list[Reply]) -> str | None:
        decided = list(map(decided_in, replies))
        counts = Counter(alike for alike, _ in decided)
        words = max(decided, key=lambda each: counts[each[0]], default=(None, None))[1]
        return words and masker_for(self._settings).mask(words)

    def _describe(self, found: Why, findings: Findings, layout: Layout, question: Question) -> None:
        def quotes(pieces: Iterable[int], group: int = 1) -> list[Quote]:
            quoted = {}
            for number in pieces:
                for text, piece in layout.places[number]:
                    source = source_of(self._facts, question.call, text, piece.text)
                    span, row = (source.id, source.row) if source else (None, None)
                    quote = Quote(piece.text, text.where, span, row, group, layout.nth(number))
                    quoted[number, text.where, span] = quote
            return list(quoted.values())

        named = [q for n, group in enumerate(findings.groups, 1) for q in quotes(group, n)]
        found.causes, found.suspects = (named, []) if found.result == "cause" else ([], named)
        found.needed = quotes(findings.needed[:_MOST_NEEDED])
        found.evidence = [count for count in findings.evidence if count.calls]
        if found.causes and all(count.test != "control" for count in found.evidence):
            found.notes.append("there was no other text to leave out as a control")
        nouns = {layout.places[n][0].piece.noun for group in findings.groups for n in group}
        found.summary = summary_of(found, nouns.pop() if len(nouns) == 1 else "piece")
        label_counts(found)
