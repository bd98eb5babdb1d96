"""The parts of `train_learned.py`: mixtures, the PyTorch model, and its losses."""
