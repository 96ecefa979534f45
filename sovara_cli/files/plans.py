"""The JSON in which an assistant, or a person, hands in plans for candidates."""

from sovara_cli.files.json_text import unfenced, with_plain_fields
from sovara_wire import codec
from sovara_wire.errors import Invalid
from sovara_wire.plans import GivenPlan


def read(text: str, name: str) -> list[GivenPlan]:
    """A list of plans, by itself or as `plans`; or one plan. A code fence around it is ignored."""
    given = with_plain_fields(codec.decode(unfenced(text), object, name))
    if isinstance(given, dict):
        given = given["plans"] if given.keys() == {"plans"} else [given]
    plans = convert(given, name)
    if not plans:
        raise Invalid(f"{name} has no plans.")
    return plans


def convert(given: object, name: str) -> list[GivenPlan]:
    plans = with_plain_fields(given)
    for plan in plans if isinstance(plans, list) else []:
        if isinstance(plan, dict) and isinstance(plan.get("action"), str):
            plan["action"] = plan["action"].strip().lower()
    return codec.convert(plans, list[GivenPlan], name)
