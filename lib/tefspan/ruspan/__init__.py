"""RUSPAN: score an answer against every level of a rubric in one pass."""
