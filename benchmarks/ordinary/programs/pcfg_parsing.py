"""Viterbi CKY parsing with a probabilistic grammar, and how often prepositional phrases attach to verbs or nouns."""

import math
import random
from collections import Counter, defaultdict

GRAMMAR = """
S -> NP VP 0.9 | S CS 0.1
CS -> Conj S 1.0
NP -> Det Nom 0.55 | NP PP 0.22 | NP CNP 0.05 | she 0.1 | they 0.08
CNP -> Conj NP 1.0
Nom -> Adj Nom 0.2 | duck 0.2 | telescope 0.15 | saw 0.1 | park 0.2 | watch 0.15
VP -> V NP 0.6 | VP PP 0.28 | duck 0.04 | slept 0.08
PP -> P NP 1.0
V -> saw 0.4 | watch 0.25 | park 0.1 | like 0.25
P -> with 0.4 | in 0.3 | near 0.2 | like 0.1
Det -> the 0.6 | a 0.3 | her 0.1
Adj -> old 0.5 | small 0.4 | near 0.1
Conj -> and 0.8 | or 0.2
"""


def read_grammar(text):
    rules = {}
    for line in text.strip().splitlines():
        head, body = line.split(" -> ")
        rules[head] = []
        for option in body.split("|"):
            *symbols, p = option.split()
            rules[head].append((tuple(symbols), float(p)))
    return rules


def parse(words, lexicon, binary):
    n = len(words)
    chart = [[{} for _ in range(n + 1)] for _ in range(n)]
    for i, word in enumerate(words):
        for tag, logp in lexicon[word.lower()]:
            chart[i][i + 1][tag] = (logp, (tag, word))
    for width in range(2, n + 1):
        for i in range(n - width + 1):
            j = i + width
            cell = chart[i][j]
            for k in range(i + 1, j):
                for b, (left_score, left) in chart[i][k].items():
                    for c, (right_score, right) in chart[k][j].items():
                        for a, logp in binary.get((b, c), ()):
                            score = logp + left_score + right_score
                            if a not in cell or score > cell[a][0] + 1e-9:
                                cell[a] = (score, (a, left, right))
    return chart[0][n].get("S")


def bracket(tree):
    if isinstance(tree, str):
        return tree
    return f"({tree[0]} {' '.join(map(bracket, tree[1:]))})"


def attachments(tree):
    if len(tree) == 3:
        label, left, right = tree
        if right[0] == "PP":
            yield label
        yield from attachments(left)
        yield from attachments(right)


def kernel(grammar, sentences):
    lexicon, binary = defaultdict(list), defaultdict(list)
    for head, options in read_grammar(grammar).items():
        for symbols, p in options:
            if len(symbols) == 1:
                lexicon[symbols[0]].append((head, math.log2(p)))
            else:
                binary[symbols].append((head, math.log2(p)))
    sites, examples = Counter(), []
    bits, tokens, failures = 0.0, 0, 0
    for sentence in sentences:
        words = sentence.rstrip(".").split()
        best = parse(words, lexicon, binary)
        if best is None:
            failures += 1
            continue
        bits -= best[0]
        tokens += len(words)
        sites.update(attachments(best[1]))
        if len(examples) < 3:
            examples.append(bracket(best[1]))
    return 2 ** (bits / tokens), dict(sites), failures, examples


def inputs(size):
    rnd, rules = random.Random(57), read_grammar(GRAMMAR)

    def expand(symbol):
        if symbol not in rules:
            return [symbol]
        bodies, weights = zip(*rules[symbol])
        return [word for part in rnd.choices(bodies, weights)[0] for word in expand(part)]

    sentences = []
    while len(sentences) < (4 if size == "small" else 2500):
        words = expand("S")
        if rnd.random() < 0.05:
            words.pop()
        if 8 <= len(words) <= 36:
            sentences.append(" ".join(words).capitalize() + ".")
    return GRAMMAR, sentences
