"""Write, build and run a C program that calls an exported function through its header alone."""

import re
import subprocess

import numpy as np

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include "{name}.h"

#define RANK(a) (int)(sizeof(a).shape / sizeof(int64_t))
#define DUMP(a, size) fwrite((a).shape, 8, RANK(a), out), dump((char *)(a).data, (a).shape, (a).strides, RANK(a), size)
static FILE *in, *out;

static void dump(const char *at, const int64_t *shape, const int64_t *strides, int rank, size_t size) {{
    if (!rank || (rank == 1 && strides[0] == (int64_t)size)) fwrite(at, size, rank ? shape[0] : 1, out);
    else for (int64_t k = 0; k < shape[0]; k++) dump(at + k * strides[0], shape + 1, strides + 1, rank - 1, size);
}}

static double now(void) {{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}}

/* As NumPy allocates. */
static void *allocate(size_t bytes) {{
    char *start = malloc(bytes + 1);
#ifdef __linux__
    extern int madvise(void *, size_t, int);
    if (bytes >= 1 << 22) madvise(start + (-(uintptr_t)start & 4095), bytes - 4096, 14);
#endif
    return start;
}}

int main(int count, char **words) {{
    {name}_result result = {{0}};
    prong_error error;
    double best = 1e9;
{declarations}
    in = fopen("arguments.bin", "rb"), out = fopen("outcome.bin", "wb");
    for (int turn = atoi(words[count - 1]); turn--;) {{
        rewind(in);
{reads}
        {name}_free(&result);
        double start = now();
        if ({name}_call({passed}&result, &error)) return printf("%s: %s", error.type, error.message), 1;
        best = now() - start < best ? now() - start : best;
    }}
    fwrite(&best, 8, 1, out);
{writes}
    {name}_free(&result);
    {name}_release_memory();
    return fclose(out);
}}
"""
WORDS = {"int64_t": "i8", "uint64_t": "u8", "double": "f8"}


def _flat(values):
    return [leaf for value in values for leaf in (_flat(value) if isinstance(value, tuple | list) else [value])]


def _dtype(short):
    return np.dtype(bool) if short == "bool" else np.dtype(f"{short[0]}{int(short[1:]) // 8}")


class Driver:
    """For dense arrays and real numbers. Of a number that may be an int or a float, it reads the float."""

    def __init__(self, folder, name, arguments):
        header, arguments = (folder / f"{name}.h").read_text(), _flat(arguments)
        self._folder, self._arrays = folder, [a for a in arguments if isinstance(a, np.ndarray)]
        members = re.search(rf"typedef struct {{([^}}]*)}} {name}_result", header)[1]
        self._fields = [
            pair for pair in re.findall(r"(\w+) (\w+);", members) if not re.search("_case|_i64|unused", pair[1])
        ]
        structures, parts = (
            iter(re.findall(r"const (prong_\w+) \*", header)),
            {"declarations": [], "reads": [], "writes": []},
        )
        for type_, field in self._fields:
            dump = (
                f"fwrite(&result.{field}, 8, 1, out);"
                if type_ in WORDS
                else f"DUMP(result.{field}, {_dtype(type_.split('_')[1]).itemsize});"
            )
            parts["writes"].append(dump)
        for k, a in enumerate(arguments):
            if isinstance(a, np.ndarray):
                shape = ", ".join(map(str, a.shape))
                parts["declarations"].append(
                    f"{next(structures)} a{k} = {{.data = allocate({a.nbytes}), .shape = {{{shape}}}}};"
                )
                parts["reads"].append(f"if (fread(a{k}.data, 1, {a.nbytes}, in) != {a.nbytes}) return 2;")
                parts["writes"].append(f"fwrite(a{k}.data, 1, {a.nbytes}, out), free(a{k}.data);")
        passed = "".join(
            f"&a{k}, " if isinstance(a, np.ndarray) else f"{np.asarray(a).item() + 0!r}, "
            for k, a in enumerate(arguments)
        )
        (folder / "main.c").write_text(
            PROGRAM.format(name=name, passed=passed, **{k: "\n".join(v) for k, v in parts.items()})
        )
        (folder / "arguments.bin").write_bytes(b"".join(a.tobytes() for a in self._arrays))
        command = [
            "cc",
            "-O1",
            "-Wall",
            "-Werror",
            "-Wno-unused-function",
            "main.c",
            "-L.",
            f"-l{name}",
            f"-Wl,-rpath,{folder}",
            "-o",
            "main",
        ]
        subprocess.run(command, cwd=folder, check=True)

    def run(self, calls=1):
        """The best time, the results, and the arrays that were passed."""
        done = subprocess.run([self._folder / "main", str(calls)], cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stdout or f"status {done.returncode}")
        with (self._folder / "outcome.bin").open("rb") as file:

            def read(dtype, shape=()):
                return np.fromfile(file, dtype, int(np.prod(shape))).reshape(shape)

            def field(type_):
                _, short, rank = ("", "", "") if type_ in WORDS else type_.split("_")
                return read(_dtype(short), read("i8", int(rank[:-1]))) if short else read(WORDS[type_])

            return (
                float(read("f8")),
                [field(type_) for type_, _ in self._fields],
                [read(a.dtype, a.shape) for a in self._arrays],
            )


def difference(want, got):
    """Each is the results and the arrays that were passed."""
    for wanted, found in zip(_flat(want), _flat(got), strict=True):
        size = np.abs(np.asarray(wanted, float)).max(initial=0)
        tolerance = {np.dtype("f4"): 1e-4, np.dtype("f8"): 1e-10}.get(found.dtype, 0)
        if np.shape(wanted) != found.shape or not np.allclose(wanted, found, 0, tolerance * size, equal_nan=True):
            return f"from C, wanted {wanted!r}, got {found!r}"
    return None
