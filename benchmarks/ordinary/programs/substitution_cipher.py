"""Breaking monoalphabetic substitution ciphers by hill climbing on trigram scores, to see how much text is needed."""

import math
import random
import string
from collections import Counter

ALPHABET = string.ascii_uppercase
VOCABULARY = """the of and to in that is was for with as on by at from they have not this which will our are all
enemy north river bridge attack convoy harbour supply morning night report position division weather signal
move hold cross expect request quickly zone major six before after under between through orders general village"""


def clean(text):
    return "".join(filter(str.isalpha, text.upper()))


class TrigramModel:
    def __init__(self, corpus):
        counts = Counter(corpus[i : i + 3] for i in range(len(corpus) - 2))
        total = counts.total()
        self.millibans = {gram: round(1000 * math.log10(n / total)) for gram, n in counts.items()}
        self.floor = round(1000 * math.log10(0.1 / total))
        self.by_frequency = sorted(ALPHABET, key=corpus.count, reverse=True)

    def score(self, text):
        total = 0
        for i in range(len(text) - 2):
            total += self.millibans.get(text[i : i + 3], self.floor)
        return total


def substitute(text, key):
    return text.translate(str.maketrans(ALPHABET, "".join(key)))


def index_of_coincidence(text):
    return sum(n * (n - 1) for n in Counter(text).values()) / (len(text) * (len(text) - 1))


def crack(cipher, model, patience, restarts, rnd):
    guess = dict(zip(sorted(ALPHABET, key=cipher.count, reverse=True), model.by_frequency))
    best_key, best_score = [guess[letter] for letter in ALPHABET], -math.inf
    for attempt in range(restarts):
        key = best_key.copy()
        for _ in range(4 if attempt else 0):
            key.insert(rnd.randrange(26), key.pop())
        score, stale = model.score(substitute(cipher, key)), 0
        while stale < patience:
            i, j = rnd.sample(range(26), 2)
            key[i], key[j] = key[j], key[i]
            if (trial := model.score(substitute(cipher, key))) > score:
                score, stale = trial, 0
            else:
                key[i], key[j] = key[j], key[i]
                stale += 1
        if score > best_score:
            best_key, best_score = key, score
    return substitute(cipher, best_key)


def kernel(corpus, message, lengths, patience, restarts, seed):
    rnd = random.Random(seed)
    model = TrigramModel(clean(corpus))
    rows = []
    for n in lengths:
        plain, key = clean(message)[:n], list(ALPHABET)
        rnd.shuffle(key)
        cipher = substitute(plain, key)
        recovered = crack(cipher, model, patience, restarts, rnd)
        accuracy = sum(a == b for a, b in zip(plain, recovered)) / n
        print(f"{n:5d} letters  IC {index_of_coincidence(cipher):.4f}  {accuracy:6.1%}  {recovered[:30].lower()}")
        rows.append((n, accuracy, recovered))
    return rows


def inputs(size):
    rnd, words = random.Random(1941), VOCABULARY.split()
    zipf = [1 / (rank + 5) for rank in range(len(words))]
    corpus = " ".join(rnd.choices(words, zipf, k=400 if size == "small" else 20_000))
    message = " ".join(rnd.choices(words, zipf, k=300))
    if size == "small":
        return corpus, message, [60], 30, 1, 5
    return corpus, message, [80, 160, 320, 480], 500, 2, 5
