"""Delimited text: edge lists, node files and tables."""
