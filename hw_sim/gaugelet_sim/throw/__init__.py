"""Simulated throws with known truth, and a tracker that reports them."""
