"""`gcm`: from a program over array values to one over buffers that are updated in place, with the same meaning."""
