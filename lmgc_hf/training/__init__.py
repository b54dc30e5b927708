"""Training by recipe. ``run`` chains the stages, which use the trainers, which use the objectives."""
