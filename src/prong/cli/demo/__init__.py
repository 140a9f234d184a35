"""`prong demo`: an edge detector in plain NumPy, compiled and timed beside the original."""
