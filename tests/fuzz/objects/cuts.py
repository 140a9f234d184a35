"""Edits that shrink a case with objects in few attempts, to go before the general ones."""

import ast
from dataclasses import replace

from fuzz.shrink import tidied


def fewer_calls(case):
    yield from (replace(case, turns=(turn,)) for turn in case.turns)
    yield replace(case, is_stressed=False)


def fewer_lines(case):
    """Without a run of the statements of `f`, longest first, and without the results that they bound."""
    count = length = len(ast.parse(case.source).body[-1].body) - 1
    while length > 0:
        length = (length + 1) // 2 if length > 1 else 1
        for stop in range(count, 0, -length):
            module = ast.parse(case.source)
            function = module.body[-1]
            del function.body[max(stop - length, 0) : stop]
            known = {*case.bindings, "next", *(name for line in function.body for name in _names(line, ast.Store))}
            match function.body[-1]:
                case ast.Return(ast.Tuple(results)):
                    results[:] = [result for result in results if _names(result, ast.Load) <= known]
            if source := tidied(ast.unparse(module), case.bindings):
                yield replace(case, source=source)
        length *= length > 1


def _names(tree, context):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


CUTS = fewer_calls, fewer_lines
