import dspy
from orders import PROMPT, pay_back, stock


def refund(order: int) -> str:
    """Refund an order."""
    return pay_back(order)


class Desk(dspy.Module):
    def __init__(self):
        self.triage = dspy.Predict("request -> answer")
        self.billing = dspy.ReAct("request -> answer", tools=[stock, refund])

    def forward(self, request):
        return self.billing(request=self.triage(request=request).answer)


dspy.configure(lm=dspy.LM("openai/gpt-4o-mini"))
agent = Desk()


def main():
    return agent(PROMPT).answer


if __name__ == "__main__":
    print(main())
