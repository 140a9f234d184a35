"""Simulated multi-member elections under the single transferable vote, compared with D'Hondt for proportionality."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from operator import attrgetter

import numpy as np

UNIT = 100_000  # ballot values are kept to five decimal places, as in Scottish council counts


class Status(Enum):
    HOPEFUL = "hopeful"
    ELECTED = "elected"
    EXCLUDED = "excluded"


@dataclass
class Candidate:
    party: str
    status: Status = Status.HOPEFUL
    pile: list = field(default_factory=list)

    @property
    def votes(self):
        return sum(ballot.value for ballot in self.pile)


class Ballot:
    __slots__ = ("preferences", "value")

    def __init__(self, ranking):
        self.preferences = iter(ranking)
        self.value = UNIT

    def pass_on(self, candidates):
        for choice in self.preferences:
            if candidates[choice].status is Status.HOPEFUL:
                candidates[choice].pile.append(self)
                return True
        return False


def count_stv(parties, rankings, seats):
    candidates = [Candidate(party) for party in parties]
    for ranking in rankings:
        Ballot(ranking).pass_on(candidates)
    quota = (len(rankings) // (seats + 1) + 1) * UNIT
    elected, exhausted = [], 0
    while len(elected) < seats:
        hopeful = sorted((c for c in candidates if c.status is Status.HOPEFUL), key=attrgetter("votes"))
        if len(hopeful) + len(elected) <= seats:
            elected += hopeful
            break
        if (total := hopeful[-1].votes) >= quota:
            done = hopeful[-1]
            done.status = Status.ELECTED
            elected.append(done)
            for ballot in done.pile:
                ballot.value = ballot.value * (total - quota) // total
        else:
            done = hopeful[0]
            done.status = Status.EXCLUDED
        for ballot in done.pile:
            if not ballot.pass_on(candidates):
                exhausted += ballot.value
    return [c.party for c in elected], exhausted / UNIT


def dhondt(votes, seats):
    quotients = [(n / divisor, party) for party, n in votes.items() for divisor in range(1, seats + 1)]
    return [party for _, party in sorted(quotients, reverse=True)[:seats]]


def gallagher(votes, seats):
    return (sum((100 * n / votes.total() - 100 * seats[p] / seats.total()) ** 2 for p, n in votes.items()) / 2) ** 0.5


def kernel(wards):
    votes, stv, party_list, lost = Counter(), Counter(), Counter(), {}
    for region, group in groupby(sorted(wards, key=lambda w: w["region"]), key=lambda w: w["region"]):
        lost[region] = 0.0
        for ward in group:
            first = Counter(ward["parties"][ranking[0]] for ranking in ward["ballots"])
            winners, exhausted = count_stv(ward["parties"], ward["ballots"], ward["seats"])
            votes += first
            stv.update(winners)
            party_list.update(dhondt(first, ward["seats"]))
            lost[region] += exhausted
    for party, n in votes.most_common():
        print(f"{party:<10}{n:>9,}{stv[party]:>5}{party_list[party]:>5}")
    return gallagher(votes, stv), gallagher(votes, party_list), dict(stv), lost


def inputs(size):
    n_wards, voters = (2, 200) if size == "small" else (45, 4000)
    rng = np.random.default_rng(2007)
    platforms = {"Left": (-1, 0), "Green": (-0.6, 0.9), "Centre": (0, 0.2), "Right": (0.9, 0), "Rural": (0.5, -1)}
    wards = []
    for k in range(n_wards):
        parties = [party for party in platforms for _ in range(rng.integers(2, 4))]
        stance = np.array([platforms[p] for p in parties]) + rng.normal(0, 0.15, (len(parties), 2))
        ideal = rng.normal(rng.normal(0, 0.3, 2), 0.7, (voters, 2))
        dislike = np.linalg.norm(ideal[:, None] - stance, axis=2) + rng.gumbel(0, 0.2, (voters, len(parties)))
        ballots = [row[:n] for row, n in zip(dislike.argsort(axis=1).tolist(), rng.integers(2, 10, voters))]
        region = ("North", "East", "West")[k % 3]
        wards.append({"region": region, "seats": int(rng.integers(3, 6)), "parties": parties, "ballots": ballots})
    return (wards,)
