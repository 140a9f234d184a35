"""TCP flows sharing a drop-tail bottleneck, packet by packet: throughput, fairness and delay against buffer size."""

import heapq
from collections import deque
from itertools import count


class Reno:
    def __init__(self, rtt):
        self.rtt, self.window, self.threshold = rtt, 2, 64
        self.in_flight = self.delivered = self.credit = self.recover_until = 0

    def acknowledge(self, delay):
        self.delivered, self.credit = self.delivered + 1, self.credit + 1
        if self.window < self.threshold or self.credit >= self.window:
            self.window, self.credit = max(2, self.window + self.increase(delay)), 0

    def increase(self, delay):
        return 1

    def lose(self, now):
        if now >= self.recover_until:
            self.window = self.threshold = max(2, self.window // 2)
            self.recover_until = now + 2 * self.rtt


class Vegas(Reno):
    def increase(self, delay):
        backlog = self.window * delay // (self.rtt + delay)
        return (backlog < 2) - (backlog > 4)


def simulate(flows, buffer, service, duration):
    events, delays, queue, serial = [], [], deque(), count()
    ready, now = flows, 0  # in microseconds
    while now < duration:
        while queue and queue[0] <= now:
            queue.popleft()
        for flow in ready:
            while flow.in_flight < flow.window:
                flow.in_flight += 1
                if len(queue) < buffer:
                    queue.append((queue[-1] if queue else now) + service)
                    heapq.heappush(events, (queue[-1] + flow.rtt, next(serial), flow, queue[-1] - now))
                else:
                    heapq.heappush(events, (now + flow.rtt + buffer * service, next(serial), flow, None))
        now, _, flow, delay = heapq.heappop(events)
        flow.in_flight -= 1
        if delay is None:
            flow.lose(now)
        else:
            flow.acknowledge(delay)
            delays.append(delay)
        ready = [flow]
    rates = [12_000 * flow.delivered / duration for flow in flows]
    return rates, sum(rates) ** 2 / (len(rates) * sum(r * r for r in rates)), sorted(delays)[len(delays) * 95 // 100]


def kernel(reno, vegas, buffers, service, duration):
    return [simulate([*map(Reno, reno), *map(Vegas, vegas)], size, service, duration) for size in buffers]


def inputs(size):
    buffers, duration = ([10, 40], 400_000) if size == "small" else ([10, 25, 50, 100, 200], 20_000_000)
    return [21_300, 58_700, 103_900], [20_900, 61_100], buffers, 240, duration
