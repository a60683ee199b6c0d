"""The job `measure`: label a table of posts against a codebook."""
