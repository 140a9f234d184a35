"""An equilibrium of one-card poker with a raise, by counterfactual regret minimisation over every deal."""

from itertools import permutations


class Decision:
    def __init__(self, actions):
        self.actions = actions
        self.regret = [0.0] * len(actions)
        self.played = [0.0] * len(actions)
        self.strategy = normalised(self.regret)

    def update(self):
        self.strategy = normalised([max(r, 0.0) for r in self.regret])


def normalised(weights):
    total = sum(weights)
    return [w / total for w in weights] if total > 1e-9 else [1 / len(weights) for _ in weights]


def legal(history):
    if history.endswith(("f", "c", "kk")):
        return ""
    return {"b": "fcr", "r": "fc"}.get(history[-1:], "kb")


def walk(tree, cards, history, mine, theirs, bet):
    """The value of the hand to the player whose turn it is."""
    player = len(history) % 2
    actions = legal(history)
    if not actions:
        stake = 1 + bet * (history.count("b") + history.count("r"))
        if history[-1] == "f":
            return stake - bet
        return stake if cards[player] > cards[1 - player] else -stake
    key = (cards[player], history)
    if key not in tree:
        tree[key] = Decision(actions)
    node = tree[key]
    values = [-walk(tree, cards, history + a, theirs, mine * p, bet) for a, p in zip(actions, node.strategy)]
    value = sum(p * v for p, v in zip(node.strategy, values))
    for i, v in enumerate(values):
        node.regret[i] += theirs * (v - value)
        node.played[i] += mine * node.strategy[i]
    return value


def kernel(deck, bet, rounds):
    tree, total = {}, 0.0
    deals = list(permutations(range(deck), 2))
    for _ in range(rounds):
        total += sum(walk(tree, cards, "", 1.0, 1.0, bet) for cards in deals) / len(deals)
        for node in tree.values():
            node.update()
    opening = [normalised(tree[card, ""].played)[1] for card in range(deck)]
    replies = [normalised(tree[card, "b"].played) for card in range(deck)]
    return total / rounds, opening, replies


def inputs(size):
    return (3, 0.75, 10) if size == "small" else (13, 0.75, 100)
