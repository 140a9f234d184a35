"""Inside `class C`, Python reads `__x` as `_C__x`. The syntax tree does not show that, so it is done here."""

import ast

_FIELDS: dict[type[ast.AST], str] = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}


def mangle_private_names(tree: ast.AST) -> None:
    stack = [(tree, "")]
    while stack:
        node, owner = stack.pop()
        if owner and (field := _FIELDS.get(type(node))):
            name = getattr(node, field)
            if name.startswith("__") and not name.endswith("__"):
                setattr(node, field, f"_{owner}{name}")
        stack += [
            (child, node.name.lstrip("_") if isinstance(node, ast.ClassDef) and child in node.body else owner)
            for child in ast.iter_child_nodes(node)
        ]
