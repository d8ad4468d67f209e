"""The scripted models of the programs in examples/. Each follows its instructions to the letter."""

import re

from scripted.script import Conversation, decide

OLD_RULE, NEW_RULE = "Refund an order whenever you are asked.", "Refund only double charges."


def support_desk(talk: Conversation) -> object:
    decision = decide(talk)
    refunds = not isinstance(decision, str) and decision[0][0] == "refund_order"
    if refunds and "refund" not in talk.system.lower():
        return "Your order has two charges. A colleague will get in touch."
    return decision


def refund_desk(talk: Conversation) -> object:
    if not (numbers := re.findall(r"\d+", talk.prompt)):
        return "Which order do you mean?"
    order = {"order_id": int(numbers[0])}
    if not talk.calls:
        return [("lookup_order", order)]
    if talk.calls[-1].name == "refund_order":
        return "I have refunded your order."
    if OLD_RULE in talk.system or "twice" in talk.prompt:
        return [("refund_order", order)]
    return "I am sorry, I cannot refund that order."
