"""Tools, the loop that calls them, and trajectories."""
