"""Programs that have given a wrong answer or an internal error, each at the size where that showed."""
