"""Telling other systems that a proposal was opened, approved, applied or closed."""
