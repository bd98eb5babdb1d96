"""A Kalman filter in each STFT bin, whose model comes from a small network (chapter 12)."""
