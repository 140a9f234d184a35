"""Execute statements. `break`, `continue` and `return` set flags among the locals, so control stays structured."""

import ast
import operator
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NoReturn

import numpy as np

from prong.abi.objects.types import SEQUENCES, WRITTEN
from prong.compiler.frontend import appending, call_outs, errstate, handlers, objects, sizes, variables
from prong.compiler.frontend.expressions import UFUNCS, Expressions
from prong.compiler.frontend.flags import BREAK, RAISED, RESULT, RETURN, SKIP
from prong.compiler.frontend.imports import imported
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.common.words import is_header_word
from prong.compiler.frontend.library.containers import lists
from prong.compiler.frontend.library.containers.conversion import as_arrays, is_numpys
from prong.compiler.frontend.library.indexing.basic_indexing import set_item
from prong.compiler.frontend.library.indexing.flat import Flat, assign_shape
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.library.python.big_integers.narrowing import for_result, narrow
from prong.compiler.frontend.library.python.big_integers.operations import beside
from prong.compiler.frontend.library.python.classes import set_attribute
from prong.compiler.frontend.library.python.iteration import has_constant_length, unpack
from prong.compiler.frontend.library.python.operators import operate_in_place
from prong.compiler.frontend.loops import Loops
from prong.compiler.frontend.messages import Message
from prong.compiler.frontend.syntax import scopes
from prong.compiler.frontend.syntax.integer_uses import uses_in
from prong.compiler.frontend.unsupported import is_foreign_code, refuse_syntax
from prong.compiler.frontend.values import cells, control
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.big_integers import BigInt, holds_big_int
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import EVERYTHING, NONE, UNBOUND, boolean, integer, is_none
from prong.compiler.frontend.values.context import PathEnds, Restart
from prong.compiler.frontend.values.exceptions import Caught
from prong.compiler.frontend.values.heap.objects import note, on_heap, placed, set_header
from prong.compiler.frontend.values.model import (
    Either,
    Foreign,
    HeapObject,
    LocalObject,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.nodes import FALSE, TRUE, Node
from prong.compiler.ir.statements import Check, Failure
from prong.errors import CompileError

_DEEPEST_SURVEY = 8  # what a refusal leaves unknown has each loop round it staged twice


class Statements:
    def __init__(self, stager: Stager, expressions: Expressions) -> None:
        self.context, self.expressions = stager.context, expressions
        self._stager, self._entry = stager, stager.request.function

    def flag(self, name: str) -> Node:
        flag = self.context.frame.locals[name]
        assert isinstance(flag, Number)
        return flag.node

    def set_flags(self, value: Node, *names: str) -> None:
        self.context.frame.locals.update(dict.fromkeys(names, boolean(value)))

    def keep_only(self, live: Collection[str]) -> None:
        frame = self.context.frame
        captured = frame.code.captured
        frame.locals = {
            name: v for name, v in frame.locals.items() if name in live or name in captured or name[0] == "$"
        }
        if not frame.code.is_library:
            cells.drop_unreachable(self.context, frame.locals)

    def block(self, block: Sequence[ast.stmt], live_after: Collection[str]) -> None:
        code = self.context.frame.code
        for position, statement in enumerate(block):
            self.keep_only(code.live_before[statement])
            with self.expressions.at(statement):
                leaves = isinstance(statement, ast.If) and any(
                    map(scopes.always_leaves, (statement.body, statement.orelse))
                )
                if (
                    isinstance(statement, ast.If)
                    and leaves
                    and not (self._stager.request.surveys or self.context.frame.catching)
                ):
                    return self._if(statement, block[position + 1 :], live_after)
                with self._surveying(statement):
                    handlers.guarded(self._stager, partial(self._statement, statement), code.live_on_error[statement])
                if (skip := self.flag(SKIP)) != FALSE:
                    if rest := block[position + 1 :]:
                        leave = partial(self.keep_only, code.live_on_leaving[statement])
                        control.when(self.context, skip, leave, partial(self.resume, rest, live_after))
                    return None
        return self.keep_only(live_after)

    @contextmanager
    def _surveying(self, statement: ast.stmt) -> Iterator[None]:
        """In a survey, note a refusal and go on. What the statement assigns is unknown, and no fault of later ones."""
        context = self.context
        try:
            yield
        except CompileError as refusal:
            code = context.frame.code
            goes_on = self._stager.request.surveys and context.loop_depth <= _DEEPEST_SURVEY
            if not goes_on or code.is_library or is_foreign_code(code.function, self._entry):
                raise
            self._stager.refusals.append(refusal)
            context.has_objects, unknown = True, objects.UNKNOWN
            context.frame.locals.update(dict.fromkeys(scopes.assigned_in([statement]), unknown))
            if isinstance(statement, ast.Return):
                context.frame.locals[RESULT] = unknown
                self.set_flags(TRUE, SKIP, BREAK, RETURN)
            elif isinstance(statement, ast.Raise):
                raise PathEnds from None

    def resume(self, block: Sequence[ast.stmt], live_after: Collection[str]) -> None:
        """Go on where nothing has left, whatever the flags' nodes are."""
        self.set_flags(FALSE, SKIP, BREAK, RETURN)
        self.context.frame.locals.pop(RESULT, None)
        if RAISED in self.context.frame.locals:
            self.context.frame.locals[RAISED] = integer(0)
        self.block(block, live_after)

    def _if(self, statement: ast.If, rest: Sequence[ast.stmt], live_after: Collection[str]) -> None:
        """The statements after an `if` with a side that always leaves belong to its other side."""
        then, otherwise = (
            [*side, *(() if scopes.always_leaves(side) else rest)] for side in (statement.body, statement.orelse)
        )
        self._name_arrays(statement)
        context, expressions = self.context, self.expressions
        tests, call_outs_before = expressions.fixed_tests, len(context.call_outs) + len(context.prints)
        expressions.assumes_tests = statement in self._stager.second_tries
        try:
            leaves_a_loop = context.loop_depth and isinstance(statement.body[-1], ast.Break)
            condition = (expressions.exit_condition if leaves_a_loop else expressions.condition)(statement.test)
        finally:
            expressions.assumes_tests = False
        # A side that needs the interpreter costs nothing in the calls whose arguments rule it out.
        may_assume = expressions.fixed_tests > tests and context.hints is not None and not context.frame.code.is_library
        with self._trying(statement, may_assume):
            control.when(
                context, condition, partial(self.block, then, live_after), partial(self.block, otherwise, live_after)
            )
            if may_assume and len(context.call_outs) + len(context.prints) > call_outs_before:
                self._try_again(statement)

    @contextmanager
    def _trying(self, statement: ast.stmt, has_another_way: bool) -> Iterator[None]:
        try:
            yield
        except CompileError:
            if has_another_way:
                self._try_again(statement)
            raise

    def _try_again(self, statement: ast.stmt) -> None:
        if statement not in self._stager.second_tries:
            self._stager.second_tries.add(statement)
            raise Restart

    def _name_arrays(self, statement: ast.stmt) -> None:
        if self.context.frame.code.is_library:
            return
        target = statement.targets[0] if isinstance(statement, ast.Assign) else getattr(statement, "target", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        name = (
            target.id
            if isinstance(target, ast.Name) and not isinstance(statement, ast.For)
            else f"line{statement.lineno}"
        )
        self.context.name = self.qualified(
            "return" if isinstance(statement, ast.Return) and not self.context.terms.is_piece else name
        )

    def qualified(self, name: str) -> str:
        frame = self.context.frame
        if frame.code.is_library:
            return f"{self.context.name}.{name}"
        return name if frame.code.function is self._entry else f"{frame.code.name}.{name}"

    def _statement(self, statement: ast.stmt) -> None:
        context, expressions, code = self.context, self.expressions, self.context.frame.code
        self._name_arrays(statement)
        match statement:
            case ast.Assign(targets, source):
                self._assign_all(targets, source)
            case ast.AnnAssign(target, _, ast.expr() as source):
                self._assign_all([target], source)
            case ast.AugAssign():
                self._augment(statement)
            case ast.Expr(ast.Call(_, [source]) as call) if statement in context.frame.places:
                with expressions.at(call):
                    appending.put(
                        context, context.frame.places[statement], expressions.keepable(expressions.kept(source))
                    )
            case ast.Expr(ast.Call() as call):
                with expressions.at(call):
                    stored(context, self._stager.calls.evaluate(call, is_statement=True))
            case ast.Expr(source):
                expressions.kept(source)
            case ast.Import() | ast.ImportFrom():
                for name, value in imported(expressions, statement):
                    variables.assign(context, name, value)
            case ast.If():
                self._if(statement, [], code.live_after[statement])
            case ast.For() | ast.While():
                Loops(self._stager, self.expressions).run(statement)
            case ast.Return(source):
                result = NONE if source is None else self._returned(expressions.kept(source))
                is_one_of_several = context.scope is not context.frame.scope  # so it must merge with the others
                context.frame.locals[RESULT] = expressions.keepable(result) if is_one_of_several else result
                self.keep_only(code.live_on_error[statement])
                self.set_flags(TRUE, SKIP, BREAK, RETURN)
            case ast.Break() | ast.Continue():
                self.set_flags(TRUE, SKIP, *([BREAK] if isinstance(statement, ast.Break) else []))
            case ast.Raise(error) if error or handlers.HANDLING in context.frame.locals:
                call = error if isinstance(error, ast.Call) else ast.Call(error or ast.Constant(None), [], [])
                self._raise(
                    statement, expressions.value(call.func) if error else context.frame.locals[handlers.HANDLING], call
                )
            case ast.Try():
                handlers.Try(self._stager, expressions, statement).run()
            case ast.Assert(test, message) if not sys.flags.optimize:
                call = ast.Call(test, [] if message is None else [message], [])
                control.when(
                    context,
                    expressions.condition(test),
                    lambda: None,
                    lambda: self._raise(statement, Static(AssertionError), call),
                )
            case ast.FunctionDef(name):
                decorators = expressions.references(statement.decorator_list)
                function: Value = expressions.closure(statement)
                for decorator in reversed(decorators):
                    function = context.call(decorator, [function], {})
                variables.assign(context, name, function)
            case ast.Delete(targets):
                for deleted in targets:
                    self._delete(deleted)
            case ast.With(items, body):
                with ExitStack() as blocks:
                    for item in items:
                        blocks.enter_context(errstate.block(context, self._error_settings(item)))
                    self.block(body, code.live_after[statement])
            case ast.Pass() | ast.AnnAssign() | ast.Assert() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                refuse_syntax(context, statement)

    def _delete(self, target: ast.expr) -> None:
        context = self.context
        match target:
            case ast.Name(name):
                self.expressions.reference(target)
                variables.assign(context, name, UNBOUND)
            case ast.Subscript(container, key):
                self._effect(
                    lambda *place: context.call(Static(operator.delitem), place, {}), *self._place(container, key)
                )
            case ast.Attribute(owner, name):
                self._effect(
                    lambda held: context.call(Static(delattr), [held, Static(name)], {}), self.expressions.kept(owner)
                )
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._delete(part)

    def _error_settings(self, item: ast.withitem) -> dict[str, Value]:
        call = item.context_expr
        manager = self.expressions.value(call.func) if isinstance(call, ast.Call) else None
        if not (isinstance(manager, Static) and manager.held is np.errstate) or item.optional_vars:
            self.context.refuse("`with` is supported only for `np.errstate`", fix="open the context outside")
        assert isinstance(call, ast.Call)
        if call.args:
            self.context.fail(TypeError, "errstate() takes no positional arguments")
        return self._stager.calls.keywords(call, self.expressions.all([keyword.value for keyword in call.keywords]))

    def _returned(self, value: Value) -> Value:
        """An inlined function's ints need not fit in 64 bits."""
        if len(self.context.frames) > 1:
            return value
        return (narrow if self._stager.recursion.is_in_callee else for_result)(self.context, value)

    def _assign_all(self, targets: Sequence[ast.expr], source: ast.expr) -> None:
        match targets:
            case [ast.Subscript()]:
                value = objects.as_operand(self.context, self.expressions.reference(source))
            case [ast.Tuple() | ast.List()]:
                value = self.expressions.to_unpack(source)
            case _:
                value = self.expressions.kept(source)
                if isinstance(source, ast.List) and ast.unparse(targets[0]) in self.context.frame.code.changed_lists:
                    value = on_heap(self.context, value)  # as it would turn out to need to be
        if len(targets) > 1:
            value = self.expressions.keepable(value)
        for position, target in enumerate(targets):
            with self.context.holding(*([value] if position < len(targets) - 1 else [])):
                self.assign(target, value)

    def assign(self, target: ast.expr, value: Value) -> None:
        context = self.context
        if isinstance(target, ast.Name):
            value = self.expressions.keepable(value)
            if isinstance(value, Array) and not context.frame.code.is_library:
                context.name_root(value.root, self.qualified(target.id))
            value = uses_in(context.frame.code).for_name(context, target, value) if holds_big_int(value) else value
            variables.assign(context, target.id, value)
            return
        with self.expressions.at(target), context.holding(value):
            if isinstance(target, ast.Tuple | ast.List) and not isinstance(value, StaticTuple):
                value = self.expressions.without_objects(value)
            match target:
                case ast.Tuple(parts) | ast.List(parts):
                    if isinstance(value, Either):
                        self._effect(partial(self._unpack, parts), value)
                    else:
                        self._unpack(parts, value)
                case ast.Subscript(container, key):
                    held, index = self._place(container, key)
                    self._store(held, index, value)
                case ast.Attribute(owner):
                    value = stored(context, narrow(context, self.expressions.keepable(value)))
                    self._effect(
                        partial(self._set_attribute, target, value=value), narrow(context, self.expressions.kept(owner))
                    )

    def _place(self, container: ast.expr, key: ast.expr, may_be_object: bool = False) -> list[Value]:
        context, expressions = self.context, self.expressions
        owner = narrow(context, (expressions.reference if may_be_object else expressions.operand)(container))
        with context.holding(owner):
            return [owner, *expressions.all([key], objects.as_index)]

    def _store(self, container: Value, key: Value, value: Value) -> None:
        """An object takes a value whatever its cases are."""

        def into(owner: Value, index: Value) -> None:
            if isinstance(owner, HeapObject | LocalObject) or (isinstance(owner, StaticTuple) and owner.cls is list):
                return set_item(self.context, owner, index, stored(self.context, narrow(self.context, value)))
            source = self.expressions.without_objects(value)
            return self._effect(
                partial(self._set_item, owner),
                *as_arrays(self.context, [index], for_index=True),
                *as_arrays(self.context, [source]),
            )

        self._effect(into, container, key)

    def _set_item(self, container: Value, key: Value, value: Value) -> None:
        set_item(self.context, container, key, beside(self.context, value, container))

    def _effect(self, act: Callable[..., object], *values: Value) -> None:
        each_case(self.context, lambda *cases: (act(*cases), NONE)[1], *values)

    def _unpack(self, targets: Sequence[ast.expr], value: Value) -> None:
        for target, item in self._unpacked(targets, value):
            self.assign(target, item)

    def _unpacked(self, targets: Sequence[ast.expr], value: Value) -> list[tuple[ast.expr, Value]]:
        star = next((k for k, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if star is None:
            return list(zip(targets, unpack(self.context, value, len(targets)), strict=True))
        context, after = self.context, len(targets) - star - 1
        plain = [target.value if isinstance(target, ast.Starred) else target for target in targets]
        if not has_constant_length(context, value):
            parts = context.call(Static(lists.split_for_star), [value, integer(star), integer(after)], {})
            return list(zip(plain, parts.children(), strict=True))
        items = unpack(context, value)
        if (end := len(items) - after) < star:
            context.fail(
                ValueError, f"not enough values to unpack (expected at least {star + after}, got {len(items)})"
            )
        rest = placed(context, StaticTuple(items[star:end], list), context.site)
        return list(zip(plain, (*items[:star], rest, *items[end:]), strict=True))

    def _set_attribute(self, target: ast.Attribute, owner: Value, value: Value) -> None:
        name = target.attr
        if (
            isinstance(owner, HeapObject)
            and self.context.frame.code.wraps
            and is_header_word(self.context, owner, name)
        ):
            if name == "length":
                note(self.context, owner, WRITTEN)
            return set_header(self.context, owner, name, as_index(self.context, value))
        if isinstance(owner, HeapObject | LocalObject | Foreign) or is_none(owner):
            return set_attribute(self.context, owner, name, value)
        value = self.expressions.without_objects(value)
        if isinstance(owner, Array) and name == "shape":
            return assign_shape(self.context, getattr(target.value, "id", None), owner, value)
        if isinstance(owner, Array) and name == "flat":
            return Flat.of(self.context, owner).write(self.context, EVERYTHING, value)
        if not (isinstance(owner, Array) and (name == "real" or (name == "imag" and owner.dtype.kind == "c"))):
            self.context.refuse(f"`.{name}` of {owner.noun} cannot be assigned")
        return self._set_item(get_attribute(self.context, owner, name), Static(Ellipsis), value)

    def _augment(self, statement: ast.AugAssign) -> None:
        context, target = self.context, statement.target

        def updated(old: Value) -> Value:
            with context.holding(old):
                operand = self.expressions.operand(statement.value, objects.as_operand)
            (operand,) = as_arrays(context, [operand]) if isinstance(old, Array) else (operand,)
            if isinstance(target, ast.Name) and isinstance(old, Either) and not context.frame.catching:
                context.frame.locals.pop(target.id, None)  # so that the cases can merge by a move
            sizes.check_operator(context, ufunc := UFUNCS[type(statement.op)], old, operand)
            result = each_case(context, partial(self._in_place, ufunc), old, operand)
            return placed(context, stored(context, sizes.check_value(context, result)), context.site)

        def update_item(container: Value, key: Value) -> None:
            """An array is updated in place, so an object of the interpreter's that holds it stays as it is."""
            with context.holding(container, key):
                old = self.expressions.item(container, key)
                if isinstance(container, Foreign) and container.cls is dict and isinstance(old, Array):
                    updated(old)
                else:
                    new = updated(self.expressions.without_objects(old))
                    self._store(self.expressions.without_objects(container), key, new)

        def update_attribute(owner: Value) -> None:
            assert isinstance(target, ast.Attribute)
            with context.holding(owner):
                new = updated(old := self.expressions.without_objects(self.expressions.attribute(owner, target.attr)))
                if not (
                    isinstance(owner, Foreign) and isinstance(old, Array) and objects.may_set_again(owner, target.attr)
                ):
                    self._set_attribute(target, owner, narrow(context, new))

        if isinstance(target, ast.Name):
            self.assign(target, updated(self.expressions.exact_value(target)))
        elif isinstance(target, ast.Subscript):
            self._effect(
                update_item, *(stored(context, part) for part in self._place(target.value, target.slice, True))
            )
        else:
            self._effect(update_attribute, narrow(context, self.expressions.kept(target.value)))

    def _in_place(self, ufunc: np.ufunc, target: Value, operand: Value) -> Value:
        context = self.context
        if isinstance(target, Number | Mixed | Static | BigInt | Text):
            return self.expressions.operate(ufunc, target, operand)
        if getattr(target, "cls", None) in SEQUENCES and is_numpys(ufunc, operand):  # whose operator comes first
            return each_case(context, partial(self.expressions.operate, ufunc), *as_arrays(context, [target, operand]))
        return operate_in_place(context, ufunc, narrow(context, target), beside(context, operand, target))

    def _raise(self, statement: ast.stmt, error: Value, call: ast.Call) -> NoReturn:
        context = self.context
        if isinstance(error, Caught):
            handlers.raise_again(context, error)
            context.fail(SystemError, "an exception was not raised")
        if not (isinstance(error, Static) and isinstance(error.held, type) and issubclass(error.held, BaseException)):
            context.refuse("only an exception class, or a call of one, can be raised")
        if (cause := getattr(statement, "cause", None)) and not (
            isinstance(cause, ast.Constant | ast.Name) and context.terms.strict
        ):
            context.refuse("`raise ... from` is not supported")
        if statement in self._stager.second_tries and not issubclass(error.held, context.catching):
            call_outs.raise_(self.expressions, error, call)
            context.fail(RuntimeError, "an exception was not raised")
        with self._trying(statement, not context.terms.strict and not context.frame.code.is_library):
            if call.keywords or any(isinstance(part, ast.Starred) for part in call.args):
                context.refuse("the arguments of an exception must be given one by one, by position")
            message = Message(self.expressions)
            template = message.of_exception(call.args) if call.args else None
        failure = Failure(error.held, template, verbatim=not context.frame.code.is_library)
        context.builder.emit(Check(FALSE, failure, tuple(message.values)))
        raise PathEnds
