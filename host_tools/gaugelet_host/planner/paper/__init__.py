"""The paper's method: a genetic search driven by networks that stand in for the sensitivity."""
