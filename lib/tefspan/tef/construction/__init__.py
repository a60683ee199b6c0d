"""The steps that turn raw posts into a benchmark like MIND."""
