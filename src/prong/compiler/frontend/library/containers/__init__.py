"""Lists, dicts, sets and their kin, written in the language that Prong compiles, and the collector that frees them."""
