"""Grow a tree on binned data."""
