"""BM25 search over an inverted index of abstracts, scored by average precision with and without relevance feedback."""

import heapq
import math
from array import array
from collections import Counter, defaultdict

STOP_WORDS = frozenset("the of and in a to with for is on".split())


def stem(word):
    for suffix in ("ing", "ed", "s"):
        if word.endswith(suffix) and len(word) > len(suffix) + 3:
            return word[: -len(suffix)]
    return word


def tokens(text):
    words = (word.strip(".,;") for word in text.lower().split())
    return [stem(word) for word in words if word.isalpha() and word not in STOP_WORDS]


class Index:
    k1, b = 1.2, 0.75

    def __init__(self, texts):
        self.bags = [Counter(tokens(text)) for text in texts]
        self.lengths = array("i", (sum(bag.values()) for bag in self.bags))
        self.average = sum(self.lengths) / len(self)
        self.postings = defaultdict(list)
        for doc, bag in enumerate(self.bags):
            for term, count in bag.items():
                self.postings[term].append((doc, count))

    def __len__(self):
        return len(self.bags)

    def idf(self, term):
        n = len(self.postings.get(term, ()))
        return math.log1p((len(self) - n + 0.5) / (n + 0.5))

    def search(self, query, depth):
        scores = defaultdict(float)
        for term, weight in query.items():
            weight *= self.idf(term) * (self.k1 + 1)
            for doc, count in self.postings.get(term, ()):
                norm = 1 - self.b + self.b * self.lengths[doc] / self.average
                scores[doc] += weight * count / (count + self.k1 * norm)
        return heapq.nlargest(depth, scores, key=scores.get)


def average_precision(ranking, relevant):
    ranks = [rank for rank, doc in enumerate(ranking, 1) if doc in relevant]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / len(relevant)


def kernel(texts, queries, depth):
    index = Index(texts)
    plain, expanded = [], []
    for text, relevant in queries:
        query = dict.fromkeys(tokens(text), 1.0)
        ranking = index.search(query, depth)
        plain.append(average_precision(ranking, relevant))
        pool = sum((index.bags[doc] for doc in ranking[:8]), Counter())
        for term, _ in pool.most_common(12):
            query[term] = query.get(term, 0) + 0.4
        expanded.append(average_precision(index.search(query, depth), relevant))
    helped = sum(after > before for before, after in zip(plain, expanded))
    return sum(plain) / len(plain), sum(expanded) / len(expanded), helped, len(index.postings)


def inputs(size):
    import random

    n, topics, asked = (24, 3, 3) if size == "small" else (1400, 35, 45)
    rng = random.Random(31)
    syllables = [c + v for c in "bcdklmnprtv" for v in "aeiou"]
    vocabulary = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(3000)]
    jargon = [rng.sample(vocabulary, 25) for _ in range(topics)]
    texts = []
    for doc in range(n):
        words = [vocabulary[int(3000 ** rng.random()) - 1] for _ in range(rng.randint(30, 80))]
        words = [w + rng.choice(["", "", "s", "ing", ","]) for w in words + rng.choices(jargon[doc % topics], k=9)]
        words += rng.choices(sorted(STOP_WORDS), k=15)
        rng.shuffle(words)
        texts.append(" ".join(words).capitalize() + ".")
    queries = [(" ".join(rng.sample(jargon[q % topics], 3)), set(range(q % topics, n, topics))) for q in range(asked)]
    return texts, queries, 100
