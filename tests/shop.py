"""A store of a shop's support agent, with known causes of trouble among healthy runs."""

from run_files import RunFile

CUSTOMERS = ("acme", "acme-labs", "globex")
DAY_S = 86400


def shop_runs(store, count=30):
    """Run N is the Nth newest and takes N seconds longer. Gives the runs in that order.

    Every fifth fails in `issue_refund`; in the run after each of those, `lookup_order` fails and
    the program goes on. Only run 10 speaks of a chargeback.
    """
    runs = []
    for n in range(count):
        meta = {"customer": CUSTOMERS[n % 3]}
        run = RunFile(store, f"ticket-{n}", age=3600 + n * 3 * DAY_S / count, meta=meta)
        agent = run.start("agent", "Billing")
        asked = "About my chargeback" if n == 10 else f"Where is order {1000 + n}?"
        run.model([asked], "Let me look", parent=agent, took=1 + n)
        lost = f"order {1000 + n} is unknown" if n % 5 == 1 else None
        run.tool("lookup_order", {"id": 1000 + n}, "shipped", parent=agent, error=lost)
        refused = f"payment {7000 + n} was declined" if n % 5 == 0 else None
        if refused:
            run.tool("issue_refund", {"id": 1000 + n}, parent=agent, error=refused)
        run.end(agent, error=refused)
        runs.append(run.finish(1 if refused else 0))
    return runs
