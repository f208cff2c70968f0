"""Conversions between `GraphData` and the structures of other libraries."""
