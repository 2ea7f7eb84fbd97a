"""Compute a run or a model again from its record, and find the first stage that differs."""
