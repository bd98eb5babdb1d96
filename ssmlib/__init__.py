"""State-space speech enhancement."""
