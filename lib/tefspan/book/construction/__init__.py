"""The steps by which MIND was built."""
