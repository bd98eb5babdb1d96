"""The classical enhancers that the state-space methods are compared with."""
