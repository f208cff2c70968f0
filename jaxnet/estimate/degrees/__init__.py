"""The degree distribution of the whole network, from that of a sample."""
