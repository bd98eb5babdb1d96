"""Kalman, unscented and particle steps."""
