"""The jobs `train` and `score`: mark a class's answers against rubrics."""
