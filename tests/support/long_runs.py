"""Long runs of a shop's support agent, each with one wrong call that nobody complains of."""

import json
import random

from sovara_wire.traces import NewStep

RULE = "An order that has been shipped cannot be cancelled. Offer a return instead."
_TOPICS = ("Accounts", "Payments", "Delivery", "Gifts", "Warranty", "Vouchers", "Privacy", "Stock")


def policy(day=1):
    sections = [
        f"## {topic}\n\n"
        + "".join(
            f"- {topic} clause {n} applies to every region, and staff record its use each week.\n"
            for n in range(12)
        )
        for topic in _TOPICS
    ]
    sections.insert(5, f"## Cancelling\n\n- {RULE}\n")
    return f"# Shop policy\n\nToday is day {day}.\n\n" + "\n".join(sections)


def _order(key, status, chance):
    items = [
        {"item_id": f"it_{chance.randrange(10**6)}", "name": "Desk lamp", "price": 10.5}
        for _ in range(25)
    ]
    return json.dumps({"order_id": key, "items": items, "status": status, "history": items})


def long_run(seed):
    """Its steps, and the numbers of the look-up that shows the status and of the wrong call."""
    chance = random.Random(seed)
    steps = [NewStep(kind="system", text=policy(seed))]

    def turn(status="pending"):
        key = f"W{chance.randrange(10**6, 10**7)}"
        call = json.dumps({"order_id": key})
        steps.append(NewStep(kind="user", text=f"What about order {key}? " * 4))
        steps.append(
            NewStep(kind="tool", name="get_order", text=call, output=_order(key, status, chance))
        )
        steps.append(NewStep(kind="assistant", text="Here is what I found for you. " * 8))
        return call

    for _ in range(chance.randrange(4, 20)):
        turn()
    call = turn("shipped")
    look_up = len(steps) - 1
    turn()
    steps.append(NewStep(kind="user", text="Please cancel the one before."))
    steps.append(NewStep(kind="tool", name="cancel_order", text=call, output='{"ok": true}'))
    mistake = len(steps)
    for _ in range(chance.randrange(4, 20)):
        turn()
    return steps, str(look_up), str(mistake)
