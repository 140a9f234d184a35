"""Run the IR at any stage, slowly and strictly. It is the reference for what each statement means.

Before `gcm` an array is a value: a write makes a new copy, and also reaches the caller if the array is an argument's
successor. After it, memory is real. Any access outside live memory raises `InterpreterError`. Forks run in order,
whatever their marks. A cooperation runs its first side in a fork on lanes, as a group of one, and else its second.
"""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from prong.abi import messages
from prong.compiler.ir import callees, ops, summation
from prong.compiler.ir.function import Function
from prong.compiler.ir.interpreter_memory import (
    ArrayValue,
    Bytes,
    InterpreterError,
    Memory,
    get,
    poisoned,
    put,
    shifted,
    updated,
)
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ArrayType, Const, Node, Var, const
from prong.compiler.ir.operations import Run, RunRoutine
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, Check, Cooperate, If, Read, Statement, Write
from prong.compiler.ir.types import CUDA, HOST, I64, SCALARS, Scalar

__all__ = ["InterpreterError", "Machine", "interpret"]

_ON_INTEGERS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "lt": operator.lt, "le": operator.le}


def interpret(function: Function, values: Sequence[Any], run_routine: RunRoutine, fuel: int = 10**7) -> list[Any]:
    """The function's results. An array, among the values and the results alike, is a NumPy array."""
    machine = Machine(run_routine, fuel)
    return [
        machine.exported(node, result)
        for node, result in zip(function.returns, machine.run(function, values), strict=True)
    ]


class Machine:
    def __init__(self, run_routine: RunRoutine, fuel: int) -> None:
        self.memory, self._run_routine = Memory(), run_routine
        self._arenas: dict[str, int] = {}
        self._known: dict[Node, Any] = {}
        self._fuel = fuel
        self._has_lanes = False
        self._callees: dict[str, Function] = {}

    def run(self, function: Function, values: Sequence[Any]) -> list[Any]:
        self._callees = {callee.name: callee for callee in function.callees}
        for param, value in zip(function.params, values, strict=True):
            self._known[param] = self._imported(param, value)
        return self._activate(function)

    def _activate(self, function: Function) -> list[Any]:
        self._known.update(dict.fromkeys(function.mem_in))
        if function.threads is not None:
            self._known[function.threads] = 1
            sizes = {HOST: function.arena_bytes, CUDA: function.gpu_arena_bytes}
            self._arenas = {device: self.memory.allocate(self.value(size)) for device, size in sizes.items()}
        if not all(self.value(assumption) for assumption in function.assumptions):
            raise InterpreterError("the arguments do not meet the function's assumptions")
        self._statements(function.body)
        return [self.value(node) for node in function.returns]

    def _imported(self, param: Var, value: Any) -> Any:
        if isinstance(param.type, Scalar):
            return np.asarray(value).astype(param.type.dtype).item()
        if param.contents is not None and not np.array_equal(value, param.contents):
            raise InterpreterError(f"the argument `{param.name}` is not the table that the function assumes")
        array = self.memory.admit(value)
        return array if isinstance(param.type, ArrayType) else value.ctypes.data

    def exported(self, node: Node, value: Any) -> Any:
        """A pointer has no shape, so it comes out as the bytes from there on."""
        if isinstance(node.type, ArrayType):
            shape, strides = ([self.value(size) for size in sizes] for sizes in (node.type.shape, node.type.strides))
            return np.ndarray(shape, node.type.element.dtype, value.data, value.start * (0 not in shape), strides)
        if isinstance(node.type, Scalar) or not value:
            return value
        block, offset = self.memory.find(value, 0)
        return block[offset:]

    def value(self, root: Node) -> Any:
        if isinstance(root, Const):
            return root.value
        if root not in self._known:
            args = [self.value(arg) for arg in root.args]
            if root.args[0].type is I64 and root.op in _ON_INTEGERS:
                exact = _ON_INTEGERS[root.op](*args)
                self._known[root] = I64.wrap(exact) if root.type is I64 else exact
            else:
                self._known[root] = ops.evaluate(root.op, root.scalar, [arg.scalar for arg in root.args], args)
        return self._known[root]

    @contextmanager
    def _scope(self, variables: Sequence[Node] = (), values: Sequence[Any] = ()) -> Iterator[None]:
        count = len(self._known)
        self._known.update(zip(variables, values, strict=True))
        yield
        while len(self._known) > count:
            self._known.popitem()

    def _statements(self, block: Block) -> None:
        self._fuel -= len(block) + 1
        if self._fuel < 0:
            raise InterpreterError("it is still running after all the steps that it was given")
        for statement in block:
            self._known.update(zip(statement.results, self._execute(statement), strict=True))
            self._known.update(dict.fromkeys(statement.mem_out))

    def _execute(self, statement: Statement) -> Sequence[Any]:
        value = self.value
        match statement:
            case Alloc(result):
                return [ArrayValue(poisoned(self._bytes_of(result.type))) if isinstance(result.type, ArrayType) else 0]
            case Read(result, array, index):
                return [get(*self._place(array, index, result.scalar), result.scalar)]
            case Write(_, array, index, element):
                data, offset = self._place(array, index, element.scalar)
                return [updated(value(array), data, lambda into: put(into, offset, element.scalar, value(element)))]
            case Load(result, pointer, offset_):
                return [get(*self.memory.find(value(pointer) + value(offset_), result.scalar.size), result.scalar)]
            case Store(pointer, offset_, element):
                put(
                    *self.memory.find(value(pointer) + value(offset_), element.scalar.size),
                    element.scalar,
                    value(element),
                )
            case Bind(_, source):
                return [value(source)]
            case Check(condition, failure, values) if not value(condition):
                raise failure.error(*messages.arguments_of(failure.message, [*map(value, values)]))
            case If():
                return self._branch(statement)
            case Loop():
                outer = self._has_lanes
                self._has_lanes |= isinstance(statement, Fork) and any(dim.lanes > 1 for dim in statement.dims)
                results, self._has_lanes = self._loop(statement), outer
                return results
            case Call():
                return self._call(statement, [value(argument) for argument in statement.arguments])
        return []

    def _branch(self, branch: If) -> list[Any]:
        is_first = self._has_lanes if isinstance(branch, Cooperate) else self.value(branch.condition)
        shared, keys = (branch.shared, branch.keys) if isinstance(branch, Cooperate) else ((), ())
        _, block, yields = branch.arms[not is_first]
        with self._scope(shared, [self.value(key) for key in keys]):
            self._statements(block)
            return [self.value(node) for node in yields]

    def _loop(self, loop: Loop) -> list[Any]:
        state = [self.value(carry.init) for carry in loop.carries]
        extents = [max(self.value(dim.extent), 0) for dim in loop.dims] if isinstance(loop, Fork) else []
        if prod(extents) > self._fuel:
            raise InterpreterError("a loop has more iterations than the steps that are left")
        sums = {loop.carries.index(carry): list[Any]() for carry in summation.pairwise_sums(loop)}
        for index in (
            product(*(range(e * all(extents)) for e in extents)) if isinstance(loop, Fork) else iter(tuple, None)
        ):
            with self._scope(loop.params, [*index, *(-0.0 if k in sums else own for k, own in enumerate(state))]):
                if isinstance(loop, While) and not self.value(loop.condition):
                    break
                self._statements(loop.body)
                state = [self.value(carry.next) for carry in loop.carries]
            for k, terms in sums.items():
                terms.append(state[k])
        for k, terms in sums.items():
            init, type_ = loop.carries[k].init, loop.carries[k].param.scalar
            state[k] = self.value(
                const(self.value(init), type_) + summation.sum_of([const(t, type_) for t in terms], type_)
            )
        return state

    def _bytes_of(self, type_: ArrayType) -> int:
        return prod((self.value(extent) for extent in type_.shape), start=type_.element.size)

    def _place(self, array: Node, index: Sequence[Node], type_: Scalar) -> tuple[Bytes, int]:
        at = [self.value(position) for position in index]
        if not isinstance(array.type, ArrayType):
            return self.memory.find(at[0], type_.size)
        held, shape = self.value(array), [self.value(extent) for extent in array.type.shape]
        offset = held.start + sum(k * self.value(stride) for k, stride in zip(at, array.type.strides, strict=True))
        if not (all(0 <= k < n for k, n in zip(at, shape, strict=True)) and 0 <= offset <= len(held.data) - type_.size):
            raise InterpreterError(f"an unchecked index {at} is outside an array of shape {shape}")
        return held.data, offset

    def _call(self, call: Call, args: list[Any]) -> Sequence[Any]:
        """The meaning changes copies of the arrays that it updates, which are their successors."""
        if callees.is_call(call):
            return self._enter(call, args)
        before = args[: call.operation.updates]
        after = [replace(old, data=old.data.copy()) if isinstance(old, ArrayValue) else old for old in before]
        element = SCALARS.get(call.attributes.get("element", "")) or _element_among(call.arguments)
        arena, is_placed = self._arenas.get(call.device, 0), bool(self._arenas)
        run = Run(self.memory, call.attributes, element, call.device, arena, is_placed, self._run_routine)
        result = call.operation.meaning(run, *after, *args[len(after) :])
        for old, new in zip(before, after, strict=True):
            if isinstance(old, ArrayValue) and old.home is not None:
                np.copyto(old.home, new.data, where=new.data != old.data)
        return [*after[: len(call.consumes)], *(result if type(result) is tuple else [result])][: len(call.outputs)]

    def _enter(self, call: Call, args: list[Any]) -> Sequence[Any]:
        """To the callee an updated array is an argument, whose home becomes its successor. Python limits the depth."""
        callee = self._callees[call.attributes["function"]]
        arrays, offsets, scalars = callees.split_operands(call, args)
        olds = arrays[: len(call.consumes)]
        lent: list[Any] = [replace(old, home=old.data.copy()) if isinstance(old, ArrayValue) else old for old in olds]
        passed = [shifted(array, offset) for array, offset in zip([*lent, *arrays[len(lent) :]], offsets, strict=True)]
        outer = self._known, self._arenas
        self._known = dict(zip(callee.params, callees.in_parameter_order(callee, passed, scalars), strict=True))
        results = self._activate(callee)
        self._known, self._arenas = outer
        successors = list(olds)
        for position, (old, new) in enumerate(zip(olds, lent, strict=True)):
            if isinstance(old, ArrayValue):
                successors[position] = replace(old, data=new.home)
                if old.home is not None:
                    np.copyto(old.home, new.home, where=new.home != old.data)
                results = [replace(r, home=old.home) if getattr(r, "home", None) is new.home else r for r in results]
        return successors + results


def _element_among(operands: Sequence[Node]) -> Scalar:
    """That of the first array. After `gcm` there is none, and the last number tells."""
    arrays = (operand.type.element for operand in operands if isinstance(operand.type, ArrayType))
    return next(arrays, None) or next((own.type for own in operands[::-1] if isinstance(own.type, Scalar)), I64)
