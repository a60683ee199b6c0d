"""The public data sets and the embedded sample."""

from pathlib import Path

import pandas as pd

SETS = pd.read_csv(Path(__file__).with_name("sets.csv"), index_col="name")
"""What is known of each public set without its files. ALICE-LP's figures are a guess.

`title` is its name in the book. It has so many `training` answers, and so many other answers or labelled pairs
to be `judged`. `tokens` is the mean cost of an answer in a group of four, or of a pair by sentence and whole.
"""
