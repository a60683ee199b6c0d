"""Users' files, the public data sets and the embedded sample."""
