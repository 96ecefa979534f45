"""Which side of a trial a session is on. Servers and local copies must all agree on it."""

from sovara_server.corpus.validation import digest
from sovara_wire.trials import Side


def side_of(trial_id: str, session: str, share: int) -> Side:
    """A higher share only adds sessions to the proposal's side."""
    percentile = int.from_bytes(digest(trial_id, session), "big") % 100
    return "proposal" if percentile < share else "production"
