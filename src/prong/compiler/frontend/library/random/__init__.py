"""Random numbers, from the very generators that the program has, so that the streams are NumPy's and Python's."""
