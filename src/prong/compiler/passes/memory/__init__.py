"""Memory order as data: tokens that say which accesses must stay in sequence."""
