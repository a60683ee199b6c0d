"""TEF: judge a post sentence by sentence, then fuse the judgments."""
