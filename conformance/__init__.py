"""The conformance suite as pytest tests, a file for each function.

The cases and their recordings are in `nanni_port.conformance`, so that an install can run them.
"""
