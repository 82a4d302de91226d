"""The integration of the default method: neighbour graphs, weighted by replication."""
