"""Calibrating the attitude gauge."""
