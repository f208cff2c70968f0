"""The values that every other layer works on."""
