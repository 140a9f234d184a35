"""What compiled code needs to use an NVIDIA GPU: the driver, NVRTC, a call's device state, and device arrays."""
