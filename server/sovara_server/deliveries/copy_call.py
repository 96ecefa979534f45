"""A request that a local copy answers in the team server's place."""

from sovara_server.access.call import ProjectCall


class CopyCall(ProjectCall):
    """What it records is also queued for the team server, in the same transaction."""
