"""Break the compiler on purpose, to show that the fuzzer notices. Each lasts as long as the process."""


def _replace(owner, name, replacement):
    assert hasattr(owner, name), f"{owner.__name__} has no `{name}` to replace"
    setattr(owner, name, replacement)


def _legality():
    """No two iterations ever touch one element. The clones keep the true test, so only illegal steps can do harm."""
    from prong.analysis.dependence import Dependences
    from prong.legalize import clones

    _replace(clones, "Dependences", type("Sound", (Dependences,), {"may_meet": Dependences.may_meet}))
    _replace(Dependences, "may_meet", lambda *_: False)


def _anti_dependences():
    """A read may sink below a later statement that overwrites its element. Clones within one statement remain."""
    from prong.legalize.clones import _Cloner
    from prong.transforms.inlining import Planner

    original = _Cloner._may_be_overwritten

    def within_one_statement(self, start, use):
        return use.path[len(start) - 1][1] is start[-1][1] and original(self, start, use)

    _replace(_Cloner, "_may_be_overwritten", within_one_statement)
    _replace(Planner, "_storage", lambda *_: object())


def _clones():
    """Old elements are never kept."""
    from prong.legalize import gcm

    _replace(gcm, "insert_clones", lambda _: 0)


SABOTAGES = {"legality": _legality, "anti-dependences": _anti_dependences, "clones": _clones}
