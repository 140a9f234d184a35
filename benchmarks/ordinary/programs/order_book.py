"""A limit order book driven by zero-intelligence traders, to measure the spread and the diffusion of the price."""

import heapq
from collections import deque
from dataclasses import dataclass

import numpy as np


@dataclass
class Order:
    price: int
    quantity: int


class Side:
    """Resting orders in price-time priority. The sign is +1 for asks and -1 for bids."""

    def __init__(self, sign):
        self.sign = sign
        self.prices, self.levels = [], {}

    def add(self, order):
        if order.price not in self.levels:
            self.levels[order.price] = deque()
            heapq.heappush(self.prices, self.sign * order.price)
        self.levels[order.price].append(order)

    def best(self):
        while self.prices:
            price = self.sign * self.prices[0]
            level = self.levels[price]
            while level and level[0].quantity == 0:
                level.popleft()
            if level:
                return level[0]
            del self.levels[price]
            heapq.heappop(self.prices)
        return None


def order_flow(count, rng):
    for _ in range(count):
        u, side = rng.random(), "buy" if rng.random() < 0.5 else "sell"
        if u < 0.5:
            yield "limit", side, int(rng.geometric(0.15)), int(rng.integers(1, 10))
        elif u < 0.65:
            yield "market", side, int(rng.lognormal(1.5, 0.8)) + 1
        else:
            yield "cancel", rng.random()


def kernel(count, lags, rng):
    bids, asks = Side(-1), Side(1)
    bid, ask = 9999, 10001
    placed, trades, quotes = [], [], []
    for message in order_flow(count, rng):
        match message:
            case ("limit", side, offset, quantity):
                order = Order(ask - offset if side == "buy" else bid + offset, quantity)
                (bids if side == "buy" else asks).add(order)
                placed.append(order)
            case ("market", side, quantity):
                book = asks if side == "buy" else bids
                while quantity and (top := book.best()):
                    filled = min(quantity, top.quantity)
                    top.quantity -= filled
                    quantity -= filled
                    trades.append((top.price, filled))
            case ("cancel", u) if placed:
                placed.pop(-1 - int(u * min(len(placed), 200))).quantity = 0
        if top := bids.best():
            bid = top.price
        if top := asks.best():
            ask = top.price
        quotes.append((bid, ask))
    quotes = np.array(quotes)
    mid = quotes.mean(axis=1)
    vwap = sum(price * n for price, n in trades) / sum(n for _, n in trades)
    return vwap, np.diff(quotes).mean(), [np.var(mid[lag:] - mid[:-lag]) / lag for lag in lags]


def inputs(size):
    return 500 if size == "small" else 160_000, (1, 10, 100), np.random.default_rng(8)
