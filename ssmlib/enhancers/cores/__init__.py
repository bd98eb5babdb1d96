"""The filters that turn noisy samples and a noise model into speech samples."""
