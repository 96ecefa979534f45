"""Publications, newest first."""

from sovara_server.lessons import editing, reading
from sovara_server.web.visit import PAGE_SIZE, Visit


def show(visit: Visit) -> None:
    found = visit.ask(reading.list_history, before=visit.query("before") or None, limit=PAGE_SIZE)
    visit.render("history", history=found)


def revert(visit: Visit) -> None:
    visit.go_to_proposal(visit.ask(editing.revert, revision=visit.field("publication")))
