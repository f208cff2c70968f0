"""Networks whose edges are only probable."""
