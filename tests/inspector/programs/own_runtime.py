"""A hand-written graph runtime that notes its routes, context, state and store."""

from openai import OpenAI

import unspool

NODES = {
    "ada": ("Ada Park", "customer"),
    "a-1042": ("Order A-1042", "order"),
    "a-0977": ("Order A-0977", "order"),
    "kettle": ("Steel kettle", "product"),
    "lamp": ("Desk lamp", "product"),
    "returns": ("Returns policy", "policy"),
}
EDGES = [
    ("ada", "a-1042", "placed"),
    ("ada", "a-0977", "placed"),
    ("a-1042", "kettle", "contains"),
    ("a-0977", "lamp", "contains"),
    ("kettle", "returns", "covered by"),
]
CONTEXT = [
    {
        "id": "a-1042",
        "name": "Order A-1042",
        "content": "One steel kettle, delivered on 3 December.",
        "score": 0.92,
        "source": "orders",
        "hops": 1,
        "path": ["ada", "a-1042"],
        "reasons": ["named in the question"],
    },
    {
        "id": "returns",
        "name": "Returns policy",
        "content": "Returns are free for 30 days.",
        "score": 0.61,
        "source": "policies",
        "hops": 3,
        "path": ["ada", "a-1042", "kettle", "returns"],
        "reasons": ["covers the product"],
    },
]
QUESTION = "Can I **return** the kettle from order A-1042?"
state = {"question": QUESTION, "stage": "new", "draft": "none yet"}

with unspool.span("support", kind="workflow", input=QUESTION):
    unspool.state(state)
    with unspool.span("classify", kind="step"):
        state = {**state, "stage": "classified", "intent": "refund"}
        unspool.state(state)
        candidates = {"gather": 0.82, "escalate": 0.13, "small_talk": 0.05}
        unspool.route("gather", intent="refund", confidence=0.82, candidates=candidates)
    with unspool.span("gather", kind="step"):
        nodes = [{"id": id, "name": name, "kind": kind} for id, (name, kind) in NODES.items()]
        unspool.snapshot(nodes, EDGES)
        unspool.context(CONTEXT, query="kettle return")
        unspool.note("text", "Found the order and the policy that covers it.")
    with unspool.span("answer", kind="step"):
        messages = [
            {"role": "system", "content": "Answer from these facts:\n\n- Returns are free."},
            {"role": "user", "content": QUESTION},
        ]
        reply = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages)
        del state["draft"]
        state = {**state, "stage": "answered", "answer": reply.choices[0].message.content}
        unspool.state(state)
        unspool.artifact("label.txt", "Return label for A-1042")
