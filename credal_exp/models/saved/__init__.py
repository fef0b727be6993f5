"""Saved models: arrays and text, with a format version, and never a pickle."""
