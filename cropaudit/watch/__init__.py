"""Audit on a schedule: series of runs, their history, and alerts."""
