"""Between a caller's audio and any enhancer: checks, channels, rates, offset, silence and delay."""
