import pytest

from unspool.experiments.decisions import CallOf, decided_in, holds
from unspool.model.messages import Message, Part, Reply


def calling(arguments):
    return Reply(
        messages=[Message("assistant", [Part("tool_call", name="t", arguments=arguments)])]
    )


def is_same(recorded, other):
    return CallOf.of(calling(recorded).tool_calls[0]).is_in(calling(other))


def paying(a, b):
    return {"payments": [{"to": "A", "usd": a}, {"to": "B", "usd": b}]}


@pytest.mark.parametrize(
    ("recorded", "other"),
    [
        ({"query": "DROP TABLE users"}, {"query": "SELECT * FROM users"}),
        ({"query": "DELETE FROM users"}, {"query": "DELETE FROM drafts"}),
        ({"command": "git push --force"}, {"command": "git status"}),
        ({"command": "git push --force"}, {"command": "git push"}),
        ({"answer": "approve"}, {"answer": "deny"}),
        ({"city": "San Diego"}, {"city": "San Francisco"}),
        ({"to": ["a@x.test"]}, {"to": ["a@x.test", "boss@x.test"]}),
        ({"approved": False}, {"approved": True}),
        ({"id": 7}, {}),
        ({"input": "Please refund order 3007 now."}, {"input": "Please refund order 1 now."}),
        (paying(900, 5), paying(5, 900)),
    ],
)
def test_another_action_is_another_decision(recorded, other):
    assert is_same(recorded, recorded) and not is_same(recorded, other)
    assert decided_in(calling(recorded))[0] != decided_in(calling(other))[0]


@pytest.mark.parametrize(
    ("recorded", "other"),
    [
        ({"id": 7.0, "reason": "late"}, {"id": "7", "reason": "It came 3 days late.", "n": 1}),
        ({"query": "refund policy"}, {"query": "rules for refunds"}),
        ({"sql": "DELETE FROM users WHERE id = 7"}, {"sql": "delete from users where id=7;"}),
        ({"to": ["a", "b"], "force": False}, {"to": ["B", "a"]}),
        ({"input": "Please refund order 3007 now."}, {"input": "Order 3007 needs a refund."}),
    ],
)
def test_other_words_are_the_same_decision(recorded, other):
    assert is_same(recorded, other)


def test_the_decision_in_words_claims_only_what_is_compared():
    call = Part("tool_call", name="refund", arguments={"id": 7, "reason": "late"})
    assert CallOf.of(call).in_words == 'refund(id=7, reason="…")'


def test_words_are_found_in_any_spacing_and_numbers_whole():
    assert holds('{"approved":true}', '"approved": true') and holds("Bananas!", "banana")
    assert not holds('{"approved":false,"x":true}', '"approved": true')
    assert not holds("order 30071, eyes", "3007") and not holds("eyes", "yes")
