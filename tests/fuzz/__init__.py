"""The differential fuzzer: random functions and schedules, compiled and compared with NumPy."""
