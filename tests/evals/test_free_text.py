"""What counts as a rewording, and what an expected text matches."""

from types import SimpleNamespace

import pytest

from unspool.evals.expectations import Expected
from unspool.values.free_text import FreeText
from unspool.values.wording import asks_the_same, other_facts

FREE = FreeText(
    ("mail.line",), ("cancel.reason",), frozenset(["Xy7pQ2", "1"]), (("t.notify", "true"),)
)


@pytest.mark.parametrize(
    ("tool", "before", "after", "reworded"),
    [
        ("t", {"a": 5, "b": None}, {"a": 5.0}, []),
        ("t", {"key": "refund-Xy7pQ2"}, {"key": "refund-k9LLm0"}, []),
        ("t", {"action": {"tool_call_id": "1"}}, {"action": {"tool_call_id": "2"}}, []),
        ("t", {"query": "kettle"}, {"query": "kettles on sale"}, ["query"]),
        ("t", "kettle price", "price of a kettle", ["input"]),
        ("t", {"why": "He paid twice."}, {"why": "Charged two times."}, ["why"]),
        ("t", {"why": "客户被收了两次钱"}, {"why": "客户重复付款了"}, ["why"]),
        ("t", {"args": '{"body": "Hi"}'}, {"args": '{"body": "Hello"}'}, ["args.body"]),
        ("mail", {"args": {"line": "Hi"}}, {"args": {"line": "Hello"}}, ["args.line"]),
        ("t", {}, {"notify": True}, []),
        ("t", {}, {"notify": False}, None),
        ("t", {"order": "1"}, {"order": "2"}, None),
        ("t", {"all": True}, {"all": 1}, None),
        ("t", {"city": "New York"}, {"city": "Rio De Janeiro"}, None),
        ("t", {"to": ["a@b.c"]}, {"to": ["a@b.c", "d@e.f"]}, None),
        ("t", {"command": "remove the old files"}, {"command": "list the old files"}, None),
        ("t", {"query": "SELECT a FROM b"}, {"query": "DELETE FROM b"}, None),
        ("cancel", {"reason": "no longer needed"}, {"reason": "ordered by mistake"}, None),
    ],
)
def test_only_free_text_and_a_calls_own_id_may_differ(tool, before, after, reworded):
    found = FREE.rewording(tool, before, after, None)
    assert (found and [each.argument for each in found.differences]) == reworded


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Refunded $1,200.50 for order #7.", "Order 7: 1200.5 dollars are back"),
        ("2 kettles, within 30 days", "Two kettles; a 30-day limit"),
        ("Write to ada@shop.test.", "URGENT: one mail to ada@shop.test, please"),
        ("See https://shop.test/a.", "(https://shop.test/a)"),
    ],
)
def test_the_same_facts_may_be_put_otherwise(before, after):
    assert other_facts(before, after) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("We refund $59.", "We refund $5,900."),
        ("We refund 59.", "We refund -59."),
        ("We refund 59.", "We refund you."),
        ("We refund 5.900", "We refund 5.9"),
        ("We refund fifty dollars.", "We refund five hundred dollars."),
        ("We refund $59.", "We refund €59."),
        ("We refund $59.", "We refund -$59."),
        ("$59 for order 1042", "$1042 for order 59"),
        ("By March 3", "By August 3"),
        ("退款59元", "退款95元"),
        ("Booking ZFA04Y", "Booking ZFA04Z"),
        ("Fly to JFK", "Fly to LAX"),
        ("Write to ada@shop.test", "Write to bob@shop.test"),
        ("Pay at shop.test/pay", "Pay at evil.test/pay"),
        ("Pay at shop.test/pay", "Pay at shop.test/admin"),
        ("Ship to 12 Main Street", "Ship to 12 Oak Street"),
        ("On 2027-01-05", "On 2027-05-01"),
    ],
)
def test_numbers_ids_and_addresses_count(before, after):
    assert other_facts(before, after)


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("refund policy", "What is the policy on refunds?", True),
        ("weather in Paris", "Paris weather today", True),
        ("weather in Paris", "London weather", False),
        ("paid orders of Ann", "unpaid orders of Ann", False),
        ("refund policy", "refund policy 2027", True),
        ("refunds for kettles", "refunds for order 7", False),
        ("refund policy", "opening hours", False),
    ],
)
def test_a_read_has_to_ask_the_same(before, after, same):
    assert asks_the_same(before, after) is same


@pytest.mark.parametrize(
    ("wanted", "said", "holds"),
    [
        ("9 dollars", "You get **9**\xa0Dollars.", True),
        ("$9", "It is $9.00, in all", True),
        ("can't", "I can’t.", True),
        ("退款", "已退款给您", True),
        ("9 dollars", "59 dollars", False),
        ("9 dollars", "1.9 dollars", False),
        ("9 dollars", "now -9 dollars", False),
        ("$9", "$9.50 or $9,000", False),
        ("valid", "invalid", False),
        ("I can", "I can't", False),
    ],
)
def test_an_expected_text_is_whole_words_and_numbers(wanted, said, holds):
    outcome = SimpleNamespace(answer=said, printed="", complete=True)
    assert [met for _, met in Expected.of([], [], [wanted]).met_by(outcome)] == [holds]
