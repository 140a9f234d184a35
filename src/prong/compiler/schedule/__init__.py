"""How loops run: the checked steps, and the automatic scheduler that uses them."""
