"""From a Python function to an artifact. `pipeline` lists the passes. A call that hits the cache imports none of it."""
