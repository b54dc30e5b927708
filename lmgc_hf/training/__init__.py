"""Training by recipe. ``run`` chains the stages, and ``trainer`` has ``GenerativeClassifierTrainer``."""
