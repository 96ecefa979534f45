"""Trials, which give a share of sessions a proposal and compare their outcomes with the rest."""
