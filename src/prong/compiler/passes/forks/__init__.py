"""The fork transforms, after Hercules, and others that reshape a loop nest."""
