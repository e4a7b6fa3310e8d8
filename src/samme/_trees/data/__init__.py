"""Bin a table, once for each fit."""
