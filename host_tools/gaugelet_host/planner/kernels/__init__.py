"""The planner's Numba loops. The sources in this folder name their cache."""
