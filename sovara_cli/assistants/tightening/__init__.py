"""Turning imported sections into single rules, and taking those out of the rule files."""
