"""The truncated binomial mixture (Roughan et al. 2008)."""
