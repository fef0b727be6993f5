"""One module for each protocol.

A task is a model of its own options, with a `plan`: the units of work, and the way from their
results to tables.
"""
