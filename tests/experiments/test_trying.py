from planted import Case, body_of

import unspool
from unspool.experiments.account import Account
from unspool.experiments.request import request_of
from unspool.experiments.trying import try_changed
from unspool.settings import load_settings


def test_only_the_same_text_is_as_recorded(model):
    run = unspool.load(model.record(body_of(Case(), "chat"), decision="Yes."))
    answers = ["No.", "yes. ", "No.", True, "No."]
    model.rule = lambda text: answers.pop()
    tried = try_changed(request_of(run, run.spans[0]), run.spans[0], 5, Account(load_settings()))
    found = {group.decision: (len(group.replies), group.as_recorded) for group in tried.groups}
    refund = "refund_order(order_id=3007)"
    assert found == {'"No."': (3, False), '"yes."': (1, True), refund: (1, False)}
