"""One file a topic: its answer on the first screen, its section and its part of the methods."""
