"""Find the longest dry spell at each point of a map, with a compiled loop under `xarray.apply_ufunc`.

xarray moves the core dimension, here time, to the last axis. The function takes whole blocks and loops over the other
axes itself, so Prong can spread them over threads and lanes; `vectorize=True` would call it once for each point.
"""

import numpy as np
import xarray as xr

import prong


@prong.jit
def longest_run_below(values, limit):
    series = values.reshape(-1, values.shape[-1])
    longest = np.zeros(len(series), np.int64)
    for point in range(len(series)):
        run = 0
        for value in series[point]:
            run = run + 1 if value < limit else 0
            longest[point] = max(longest[point], run)
    return longest.reshape(values.shape[:-1])


def longest_dry_spell(rain, limit=1.0):
    """`rain` may be in memory, or in Dask's chunks if each has all of the time."""
    return xr.apply_ufunc(
        longest_run_below,
        rain,
        kwargs={"limit": limit},
        input_core_dims=[["time"]],
        dask="parallelized",
        output_dtypes=[np.int64],
    )


def main():
    millimetres = np.random.default_rng(0).gamma(0.4, 5.0, (365, 90, 180))
    rain = xr.DataArray(millimetres, dims=("time", "lat", "lon"))
    in_memory, in_chunks = longest_dry_spell(rain), longest_dry_spell(rain.chunk(lat=30)).compute()
    print("longest dry spell:", int(in_memory.max()), "days; the same in chunks:", in_memory.equals(in_chunks))


if __name__ == "__main__":
    main()
