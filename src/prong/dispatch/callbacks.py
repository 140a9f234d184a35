"""`f.callback`: compile a function for a C signature, and give a pointer that needs no Python to be called."""

import ctypes
import inspect
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from prong.abi import c_signatures, results
from prong.abi.c_signatures import STARRED, Signature
from prong.abi.declarations import ArrayType
from prong.abi.frame import ARENA, FAILURE
from prong.abi.signature.leaves import raw_values
from prong.compiler.codegen.entry import callback as codegen
from prong.dispatch import calls
from prong.dispatch.declared import GENERAL, Declared, compile_declared, request_for
from prong.dispatch.variant_loader import VariantLoader
from prong.errors.frames import hide_own_frames
from prong.runtime import loader as runtime_loader
from prong.runtime import signals
from prong.runtime.executable import Executable
from prong.target.host import host
from prong.target.llvm import object_codes

_ANY_EXTENT = 2**31  # so that the code holds for the longest


def callback(loader: VariantLoader, target: Any, text: str) -> Any:
    """`target` is what `jit` was given."""
    signature, name = c_signatures.parse(text), loader.function.__name__
    types = [parameter.declared for parameter in signature.parameters]
    if [parameter.form for parameter in signature.parameters] == [STARRED]:
        parameters = inspect.signature(target).parameters.values()
        types *= sum(own.kind <= own.POSITIONAL_OR_KEYWORD and own.default is own.empty for own in parameters)
    examples = [own.dense(_ANY_EXTENT) if isinstance(own, ArrayType) else own for own in types]
    try:
        inspect.signature(target).bind(*types)
        bound, filled = (calls.bind(loader.function, tuple(values), {}) for values in (types, examples))
    except TypeError as misfit:
        raise TypeError(f"{text!r} does not fit `{name}`: {misfit}") from None
    declared = compile_declared(loader, replace(request_for(loader, bound, filled, host(), GENERAL), may_overlap=True))
    _check_result(declared, signature, text)

    passed, raw = len(raw_values(examples)), raw_values(declared.leaves)
    slots = [slot if slot < passed else (raw[slot],) for slot in declared.artifact.slots]
    module, function = declared.compilation.module, declared.compilation.function
    kernels = [part.text for part in module.kernels.values()]
    own, declarations = codegen.module_text(
        module, function, signature, len(types), slots, sys.getrecursionlimit(), declared.artifact.recipe
    )

    def on_failure(frame: int) -> None:
        words = (ctypes.c_int64 * (ARENA + 1)).from_address(frame)
        try:
            if words[FAILURE]:
                executable.finish(frame, [], declared.artifact.recipe, None)
            if words[ARENA] == codegen.NO_MEMORY:
                raise MemoryError(f"Unable to allocate the scratch memory of `{name}`")
            if words[ARENA] == codegen.WRONG_RESULT:
                raise TypeError(f"`{name}` has returned a value that does not fit {text!r}")
            raise ValueError(f"the callback {text!r} of `{name}` was given another number of values than it takes")
        except BaseException as error:
            hide_own_frames(error)
            raise

    imports = (*declared.binary.imports, *declarations)
    binary = replace(
        declared.binary, code=object_codes([*kernels, own], host(), 1), entry=codegen.NAME, imports=imports
    )
    symbols = {codegen.ON_FAILURE: id(on_failure), **signals.symbols(), **runtime_loader.system_symbols()}
    executable = Executable(binary, symbols)
    pointer = signature.prototype(executable.address)
    pointer.__name__, pointer._prong_keeps = (
        name,
        (on_failure, executable, declared.leaves, declared.compilation.staged.guards),
    )
    return pointer


def _check_result(declared: Declared, signature: Signature, text: str) -> None:
    recipe = declared.artifact.recipe
    if isinstance(recipe, results.InPython):
        declared.refuse("a callback cannot make objects of Python's, such as random generators", "make them outside")
    if declared.binary.result_elements:
        declared.refuse("a callback cannot return an array", "write it into an argument")
    if signature.result is not None and not any(map(signature.can_return, _cases_of(recipe))):
        declared.refuse(f"what this returns does not fit {text!r}", "a float needs f64 or f32, and None needs void")


def _cases_of(recipe: results.Recipe) -> Iterator[results.Recipe]:
    if isinstance(recipe, results.OneOf):
        yield from (inner for _, case in recipe.cases for inner in _cases_of(case))
    else:
        yield recipe
