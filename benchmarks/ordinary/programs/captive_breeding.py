"""Inbreeding and the loss of founder alleles in a zoo population whose pairs are chosen by mean kinship."""

import random
from itertools import count

import numpy as np


class Animal:
    def __init__(self, number, sex, genes, sire=None, dam=None):
        self.number, self.sex, self.genes = number, sex, genes
        self.sire, self.dam = sire, dam
        self.age = 0


class Studbook:
    def __init__(self):
        self.known = {}

    def kinship(self, a, b):
        if a is None or b is None:
            return 0.0
        if a.number < b.number:
            a, b = b, a
        try:
            return self.known[a.number, b.number]
        except KeyError:
            if a is b:
                value = 0.5 * (1 + self.kinship(a.sire, a.dam))
            else:
                value = 0.5 * (self.kinship(a.sire, b) + self.kinship(a.dam, b))
            self.known[a.number, b.number] = value
            return value


def kernel(founders, capacity, years, loci, seed):
    rng, book, numbers = random.Random(seed), Studbook(), count(founders)
    herd = [Animal(i, "MF"[i % 2], [(2 * i, 2 * i + 1)] * loci) for i in range(founders)]
    births = 0

    def breed(sire, dam):
        nonlocal births
        births += 1
        genes = [(rng.choice(a), rng.choice(b)) for a, b in zip(sire.genes, dam.genes)]
        return Animal(next(numbers), rng.choice("MF"), genes, sire, dam)

    record = []
    for _ in range(years):
        for animal in herd:
            animal.age += 1
        herd = [a for a in herd if rng.random() > 0.03 + 0.002 * a.age**2]
        mean_kinship = {a.number: sum(book.kinship(a, b) for b in herd) / len(herd) for a in herd}
        adults = sorted(filter(lambda a: a.age >= 2, herd), key=lambda a: (round(mean_kinship[a.number], 9), a.number))
        males = [a for a in adults if a.sex == "M"]
        for dam in (a for a in adults if a.sex == "F"):
            if len(herd) >= capacity or not males:
                break
            sire = min(males[:5], key=lambda male: book.kinship(male, dam))
            males.remove(sire)
            herd += [breed(sire, dam) for _ in range(rng.randint(1, 3))]
        alleles = [len({allele for a in herd for allele in a.genes[locus]}) for locus in range(loci)]
        inbreeding = np.mean([book.kinship(a.sire, a.dam) for a in herd])
        record.append((len(herd), inbreeding, 1 - np.mean(list(mean_kinship.values())), sum(alleles) / loci))
    return np.array(record), births


def inputs(size):
    return (10, 20, 8, 5, 16) if size == "small" else (24, 150, 50, 40, 16)
