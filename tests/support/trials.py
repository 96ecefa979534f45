"""What agents get while a trial runs."""

import uuid


def served(project, text, **options):
    """The contents of the lessons that a new session retrieves."""
    answer = project.retrieve(text, session=uuid.uuid4().hex, **options)
    return sorted(hit.content for hit in answer.lessons)
