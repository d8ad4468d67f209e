"""An agent with no framework and no model, which walks a graph and notes why it does what it does.

unspool run examples/graph_walker.py && unspool show -v
"""

import sys
from collections import deque

import unspool

FACTS = {
    "orders": "Orders ship within two days.",
    "refunds": "A refund over $50 needs approval.",
    "payments": "A double charge is refunded in full.",
    "shipping": "Parcels are tracked by number.",
}
LINKS = [
    ("orders", "payments", "paid by"),
    ("payments", "refunds", "undone by"),
    ("orders", "shipping", "sent by"),
]
DESKS = {"refund": {"refund", "charge", "double"}, "track": {"parcel", "late", "where"}}


def words(text):
    return {word.strip(".,?").lower() for word in text.split() if len(word) > 3}


def walk(start, question):
    """Each fact that can be reached, best first, with the path that led to it."""
    found, paths = [], deque([[start]])
    while paths:
        path = paths.popleft()
        shared = sorted(words(FACTS[path[-1]]) & words(question))
        found.append(
            {
                "id": path[-1],
                "content": FACTS[path[-1]],
                "score": round((0.5 + len(shared)) / (2 + len(path)), 2),
                "source": "attached" if len(path) == 1 else "semantic",
                "hops": len(path) - 1,
                "path": path,
                "reasons": [f"mentions {word}" for word in shared] or ["linked"],
            }
        )
        paths += [[*path, target] for source, target, _ in LINKS if source == path[-1]]
    return sorted(found, key=lambda item: -item["score"])[:3]


@unspool.tool
def refund(order_id, amount_usd):
    return {"order_id": order_id, "refunded_usd": amount_usd}


@unspool.traced(kind="agent")
def walker(question):
    state = {"question": question}
    unspool.snapshot(FACTS, LINKS)
    unspool.state(state)

    with unspool.span("gather", kind="step"):
        facts = walk("orders", question)
        unspool.context(facts, query=question)
        unspool.state({"seen": [fact["id"] for fact in facts]}, scope="scratchpad")
        unspool.note("text", f"The best fact is about {facts[0]['id']}.")

    with unspool.span("decide", kind="step"):
        scores = {desk: round(len(cues & words(question)) / 3, 2) for desk, cues in DESKS.items()}
        state["desk"] = desk = max(scores, key=scores.get)
        unspool.route(desk, intent=desk, confidence=scores[desk], mode="rules", candidates=scores)
        unspool.state(state)
        unspool.note("checkpoint", id="decided")

    if desk != "refund":
        return FACTS["shipping"]

    with unspool.span("refund", kind="step"):
        unspool.note("pause", "a refund over $50 needs approval", token="refund-1042")
        unspool.note("approval", name="refund", approved=True, by="policy", token="refund-1042")
        unspool.note("resume", token="refund-1042")
        for attempt, amount in enumerate((-59, 59), 1):
            unspool.note("validation", ok=amount > 0, error=None if amount > 0 else "not positive")
            if amount > 0:
                state["refund"] = refund(1042, amount)
            else:
                unspool.note("retry", attempt=attempt, error="the amount had the wrong sign")
        unspool.state(state)
        unspool.artifact("refund.json", state["refund"])
    return f"Refunded ${state['refund']['refunded_usd']}."


if __name__ == "__main__":
    print(walker(" ".join(sys.argv[1:]) or "Please refund the double charge on my order."))
