"""What each framework's support desk works with. Every execution leaves a line in $EFFECTS_LOG."""

import os

PROMPT = 'Ask the "billing" agent to refund order 7.'
LATER = "Thanks, that is all."


class OutOfStock(LookupError):
    pass


def effect(line):
    with open(os.environ["EFFECTS_LOG"], "a") as log:
        log.write(f"{line}\n")


def stock(order: int) -> str:
    """Look up the stock for an order.

    Args:
        order: The order's number.
    """
    effect(f"stock {order}")
    raise OutOfStock(f"order {order} is not in stock")


def pay_back(order):
    effect(f"refund {order}")
    return f"paid back {order}"
