"""Brokers and research groups in a co-authorship network, by Brandes' betweenness and label propagation."""

import heapq
import random
from collections import Counter, defaultdict, deque
from itertools import combinations


def normalise(name):
    if "," in name:
        family, _, given = name.partition(",")
    else:
        given, family = name.rsplit(None, 1)
    return f"{family.strip().capitalize()} {given.strip()[0].upper()}"


def build_graph(bylines):
    graph = defaultdict(Counter)
    for byline in bylines:
        for a, b in combinations(sorted({normalise(name) for name in byline.split(";")}), 2):
            graph[a][b] += 1
            graph[b][a] += 1
    return dict(graph)


def betweenness(graph):
    score = dict.fromkeys(graph, 0.0)
    for source in graph:
        depth, paths, parents = {source: 0}, {source: 1}, defaultdict(list)
        queue, visited = deque([source]), []
        while queue:
            v = queue.popleft()
            visited.append(v)
            for w in graph[v]:
                if w not in depth:
                    depth[w], paths[w] = depth[v] + 1, 0
                    queue.append(w)
                if depth[w] == depth[v] + 1:
                    paths[w] += paths[v]
                    parents[w].append(v)
        credit = defaultdict(float)
        for w in reversed(visited[1:]):
            for v in parents[w]:
                credit[v] += paths[v] / paths[w] * (1 + credit[w])
            score[w] += credit[w] / 2
    return score


def communities(graph, rng):
    label = {author: i for i, author in enumerate(graph)}
    authors, changed = list(graph), True
    while changed:
        changed = False
        rng.shuffle(authors)
        for author in authors:
            votes = Counter()
            for other, papers in graph[author].items():
                votes[label[other]] += papers
            winner = max(votes, key=votes.get)
            if votes[winner] > votes[label[author]]:
                label[author], changed = winner, True
    return label


def kernel(bylines, rng):
    graph = build_graph(bylines)
    brokers = heapq.nlargest(5, betweenness(graph).items(), key=lambda item: item[1])
    label = communities(graph, rng)
    return brokers, sorted(Counter(label.values()).values(), reverse=True), label


def inputs(size):
    rng = random.Random(23)
    groups, papers = (3, 30) if size == "small" else (45, 1100)
    syllables = ["an", "ber", "cor", "dal", "es", "fin", "gar", "hol", "ito", "kov", "lin", "mar"]
    people = [
        (rng.choice(["Ada", "Ben", "Chen", "Dara", "Eli"]), "".join(rng.choices(syllables, k=3)))
        for _ in range(12 * groups)
    ]
    bylines = []
    for _ in range(papers):
        first = 12 * rng.randrange(groups)
        team = rng.sample(people[first : first + 12], rng.randint(2, 4)) + rng.sample(people, int(rng.random() < 0.2))
        bylines.append("; ".join(f"{f.upper()}, {g[0]}." if rng.random() < 0.5 else f"{g} {f}" for g, f in team))
    return bylines, rng
