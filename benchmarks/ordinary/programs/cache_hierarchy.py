"""Miss rates of a two-level write-back processor cache on the address trace of a tiled matrix product."""

from collections import OrderedDict

LINE_BITS = 6


class Memory:
    name = "DRAM"

    def __init__(self, latency):
        self.latency = latency
        self.accesses = 0

    def access(self, address, write=False):
        self.accesses += 1
        return self.latency


class Cache(Memory):
    def __init__(self, name, kilobytes, ways, latency, below):
        super().__init__(latency)
        self.name, self.ways, self.below = name, ways, below
        self.sets = [OrderedDict() for _ in range((kilobytes * 1024 >> LINE_BITS) // ways)]
        self.misses = self.writebacks = 0

    def access(self, address, write=False):
        cycles = super().access(address, write)
        line = address >> LINE_BITS
        resident = self.sets[line & (len(self.sets) - 1)]
        if line in resident:
            resident.move_to_end(line)
            resident[line] |= write
            return cycles
        self.misses += 1
        if len(resident) == self.ways:
            victim, dirty = resident.popitem(last=False)
            if dirty:
                self.writebacks += 1
                self.below.access(victim << LINE_BITS, write=True)
        resident[line] = write
        return cycles + self.below.access(address)


def tile_trace(n, rows, columns, inner):
    a, b, c = 0x10000, 0x50000, 0x90000
    for i in rows:
        for j in columns:
            for k in inner:
                yield a + 8 * (i * n + k), False
                yield b + 8 * (k * n + j), False
            yield c + 8 * (i * n + j), True


def product_trace(n, tile):
    spans = [range(start, min(start + tile, n)) for start in range(0, n, tile)]
    for rows in spans:
        for columns in spans:
            for inner in spans:
                yield from tile_trace(n, rows, columns, inner)


def kernel(n, tiles):
    latencies, counters = [], {}
    for tile in tiles:
        l2 = Cache("L2", 16, ways=8, latency=12, below=Memory(150))
        l1 = Cache("L1", 2, ways=4, latency=3, below=l2)
        cycles = sum(l1.access(address, write) for address, write in product_trace(n, tile))
        latencies.append(cycles / l1.accesses)
        for level in (l1, l2):
            counters[f"tile {tile} {level.name} misses"] = level.misses
            counters[f"tile {tile} {level.name} writebacks"] = level.writebacks
    return tiles[latencies.index(min(latencies))], latencies, counters


def inputs(size):
    return (12, [4, 12]) if size == "small" else (44, [4, 8, 16, 44])
