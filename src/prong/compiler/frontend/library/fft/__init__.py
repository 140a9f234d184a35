"""Fourier transforms, by the inner loops of NumPy's pocketfft."""
