"""Repeated measurements on the host, and the inputs that they are built from."""
