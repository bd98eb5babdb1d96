"""Signal processing that the enhancers share."""
