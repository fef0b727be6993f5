"""Choosing among a prompt's answers under a risk budget (slides, equations 10 to 15)."""
