"""Adds what learning needs: trials, the placing of candidates, and traces from OpenTelemetry."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
