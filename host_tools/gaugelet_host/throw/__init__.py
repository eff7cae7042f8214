"""Learning a throw model from recorded flights."""
