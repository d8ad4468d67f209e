"""What the model says at a support desk, for frameworks that do not speak in plain tool calls."""

from orders import LATER, PROMPT
from scripted.script import decide


def script(talk):
    said = "\n".join(talk.history)
    if LATER in talk.prompt:
        return [("final_answer", {"answer": "Bye."})] if "final_answer" in talk.tools else "Bye."
    if "final_answer" in talk.tools:
        answer = [("final_answer", {"answer": talk.prompt[-60:]})]
        return answer if "Observation" in said else [("billing", {"task": "Refund order 7."})]
    if "<code>" in talk.system:
        code = "final_answer(refund(7))" if "OutOfStock" in said else "stock(order=7)"
        return f"Thought: go on.\n<code>{code}</code>"
    if "Your input fields are" in talk.system:
        return _in_fields(talk)
    if "todos_add" in talk.tools:
        todo = ("todos_add", {"todos": [{"title": "Call Ada"}]})
        memo = ("file_memory_write", {"file_name": "ada.md", "content": "Likes tea."})
        return "Noted." if talk.calls else [todo, memo]
    if "handoff" in talk.tools and not talk.calls:
        return [("handoff", {"to_agent": "billing", "reason": "a refund"})]
    for name in talk.tools.keys() & {"delegate_work_to_coworker", "delegate_task_to_member"}:
        asked = dict.fromkeys(talk.tools[name]["properties"], "billing")
        asked["task"] = "Refund order 7."
        return f"Answer: {talk.calls[-1].result}" if talk.calls else [(name, asked)]
    if "ask_billing" in talk.tools and not talk.calls:
        return [("ask_billing", dict.fromkeys(talk.tools["ask_billing"]["properties"], PROMPT))]
    talk.prompt = PROMPT  # After a handoff, the last message is the framework's.
    return decide(talk)


def _in_fields(talk):
    if not talk.tools:
        return "<answer>\nRefund order 7.\n</answer>"
    name = ("stock", "refund", "submit")[talk.history.count("stock") + talk.history.count("refund")]
    return [(name, {"answer": "Refunded."} if name == "submit" else {"order": 7})]
