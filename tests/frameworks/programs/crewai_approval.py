import sys

from crewai.flow import Flow, HumanFeedbackPending, human_feedback, listen, start
from orders import pay_back

import unspool


class Later:
    def request_feedback(self, context, flow):
        raise HumanFeedbackPending(context=context)


class Refund(Flow):
    suppress_flow_events: bool = True

    @start()
    @human_feedback(message="Refund it?", provider=Later())
    def propose(self):
        return 7

    @listen(propose)
    def pay(self, review):
        return unspool.tool(pay_back)(review.output)


waiting = Refund().kickoff()
if "answer" in sys.argv:
    print(Refund.from_pending(waiting.context.flow_id).resume("yes"))
