"""Filters that clean the two ears' signals together (thesis §10.2)."""
