"""Write the C header of an exported function."""

from prong.abi.declarations import ArrayType
from prong.export.interface import (
    MARK,
    MOST_VALUES,
    Fixed,
    Group,
    Interface,
    Number,
    Result,
    in_comment,
    structure_of,
    words_of,
)

_ELEMENTS = {"bool": "uint8_t", "float16": "uint16_t", "float32": "float", "float64": "double"}
_ELEMENTS |= {"complex64": "float", "complex128": "double"}
_COMMON = f"""\
#ifndef PRONG_COMMON
#define PRONG_COMMON
enum {{
    PRONG_OK,
    PRONG_RAISED,       /* the function raised an exception */
    PRONG_BAD_ARGUMENT, /* nothing has run */
    PRONG_UNAVAILABLE   /* for lack of memory, of OpenBLAS, or of a processor that is new enough */
}};

/* The flags of an array. Without PRONG_STRIDED it is dense, and its strides are not read. */
enum {{ PRONG_STRIDED = 1, PRONG_READ_ONLY = 2, PRONG_NEW_VIEW = 4 }};

typedef struct {{
    char type[64]; /* as Python names it, such as "IndexError" */
    char message[1024];
    char file[128];
    int64_t line;
    int64_t check, values[{MOST_VALUES}]; /* for the Python module */
}} prong_error;
#endif
"""


def symbols(name: str) -> list[str]:
    return [f"{name}_{job}" for job in ("call", "free", "free_owner", "set_num_threads", "release_memory", "level")]


def prototype(interface: Interface, is_definition: bool = False) -> str:
    """A declaration has the parameters' names in comments, where no macro or keyword can be mistaken for one."""
    parameters = []
    for position, (name, part) in enumerate(interface.leaves):
        if isinstance(part, ArrayType):
            note = f"{name}: {part}" + " in Fortran order" * part.is_fortran + ", written" * (name in interface.written)
            own = [(f"const {structure_of(part)} *", note)]
        else:
            words = words_of(type(part))
            own = [
                (f"{word} ", name + end)
                for word, end in zip(words, [".real", ".imag"] if words[1:] else [""], strict=True)
            ]
        parameters += [
            type_ + (f"p{position}_{k}" if is_definition else f" /* {note} */") for k, (type_, note) in enumerate(own)
        ]
    parameters += [f"{interface.name}_result *result", "prong_error *error"]
    return f"int {interface.name}_call(\n    " + ",\n    ".join(parameters).replace("  /*", " /*") + ")"


def _structure(array: ArrayType) -> str:
    name, room = structure_of(array), max(len(array.shape), 1)
    note = " /* each real part is followed by its imaginary one */" * (array.dtype.kind == "c")
    return f"""\
#ifndef {name.upper()}
#define {name.upper()}
typedef struct {{
    {_ELEMENTS.get(array.dtype.name, f"{array.dtype.name}_t")} *data;{note}
    int64_t shape[{room}];
    int64_t strides[{room}]; /* in bytes */
    int64_t flags;
    void *owner; /* of a result's memory; null if it points into an argument, or is empty */
}} {name};
#endif
"""


def _described(result: Result) -> str:
    """What the function returns, in terms of the fields."""

    def of_case(case: object, items: list[Result]) -> str:
        if isinstance(case, Fixed):
            return case.text
        if isinstance(case, Group):
            return f"({', '.join(map(_described, items))})"
        assert isinstance(case, Number | ArrayType)
        fields = ", ".join(result.fields_for(case))
        return f"{case.cls.__name__}({fields})" if isinstance(case, Number) and result.tag else fields

    cases = [of_case(*pair) for pair in result.cases.items()]
    return f"[{', '.join(cases)}][{result.tag}]" if result.tag else cases[0]


def text(interface: Interface) -> str:
    name, fields = interface.name, interface.result.fields() or {"unused": "int64_t"}
    structures = {structure_of(array): _structure(array) for array in interface.array_types()}
    members = "".join(
        f"    {structure_of(own) if isinstance(own, ArrayType) else own} {field};\n" for field, own in fields.items()
    )
    doc = "".join(f" * {line}".rstrip() + "\n" for line in in_comment(interface.doc).splitlines())
    doc += " *\n" * bool(doc)
    return f"""\
/* {MARK}. Link with lib{name}.so. */

#ifndef PRONG_EXPORT_{name}
#define PRONG_EXPORT_{name}

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

{_COMMON}
{chr(10).join(structures.values())}
/* The function returns {in_comment(_described(interface.result))}. */
typedef struct {{
{members}}} {name}_result;

/*
{doc} * Gives PRONG_OK and fills in `result`, or gives another status and fills in `error`.
 * Either may be null. Any number of threads may call it at once.
 */
{prototype(interface)};

/* Free the arrays of a result; or one of them, whose `owner` must then be set to null. */
void {name}_free({name}_result *result);
void {name}_free_owner(void *owner);

/* By default PRONG_NUM_THREADS, or else the usable cores, or OMP_NUM_THREADS if that is less. */
void {name}_set_num_threads(int count);

/* Give back the scratch memory that is kept for later calls. */
void {name}_release_memory(void);

/* The level of processor whose code is in use. */
const char *{name}_level(void);

#ifdef __cplusplus
}}
#endif
#endif
"""
