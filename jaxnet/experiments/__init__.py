"""Studies that repeat designs and statistics over many replicates."""
