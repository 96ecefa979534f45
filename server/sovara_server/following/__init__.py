"""The feed of a project's changes, and the local copies that follow it."""
