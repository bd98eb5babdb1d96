"""What stands between a caller's audio and any enhancer: checks, channels, rates, silence and delay."""
