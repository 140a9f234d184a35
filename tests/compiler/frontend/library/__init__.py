"""Every function of the library, compared with the original on sample calls."""
