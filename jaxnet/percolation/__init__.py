"""How much of a network can be missing before it seems to fall apart?"""
