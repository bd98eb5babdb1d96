"""Recordings, conditions, mixtures and downloads."""
