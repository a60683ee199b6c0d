"""The public data sets and the embedded sample."""
