"""Making, joining and rearranging arrays."""
