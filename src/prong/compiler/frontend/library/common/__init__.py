"""What every part of the library uses: the registry, and the reading of arguments."""
