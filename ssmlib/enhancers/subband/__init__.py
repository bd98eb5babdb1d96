"""Enhancement band by band, and the methods built on it (thesis ch. VIII and IX)."""
