"""Put facts in plain words. The loops that one statement became make one note, under the user's name for it.

courant[0] on threads, and courant[1] inside it on 4 lanes
    ->  courant: threads share the work, 4 at a time in SIMD lanes  (loops courant[0], courant[1])
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from prong.compiler.analysis.gpu import WARP
from prong.compiler.ir.function import Transfer
from prong.compiler.ir.types import HOST
from prong.compiler.report.advice import advice_for
from prong.compiler.report.facts import Facts, LoopFacts
from prong.errors import Span, sources

# fast: on threads, lanes or a GPU. serial: nothing in it or round it is on threads. cost: data is copied.
Tone = Literal["fast", "serial", "cost", "plain"]
SourceLine = tuple[
    str, int, str
]  # a file, a line and a function: at the REPL, every function starts at line 1 of one file

# Steps name the loops that they make after their jobs.
_CHORES = {
    ".merge": "to combine the threads' copies",
    ".claims": "to find each element's last writer",
    ".clashes": "to see whether one iteration reads what another writes",
    ".edges": "to save the rows where bands meet",
    ".packed": "to make a dense copy",
    ".T[": "to make a transposed copy",
}
_MOST_LEADS, _LEAST_SHARE = 3, 0.05
_SHAPES = {".waves": "as a wavefront of tiles", ".parts": "each with its own copy of the totals", ".bands": "in bands"}


@dataclass(frozen=True)
class Note:
    tone: Tone
    text: str
    subject: str = ""  # the loop's variable, or the array that the statement assigns
    loops: tuple[str, ...] = ()  # as a schedule names them
    fix: str | None = None

    def with_loops(self, loops: Sequence[str]) -> "Note":
        return replace(self, loops=tuple(dict.fromkeys([*self.loops, *loops])))

    @property
    def sentence(self) -> str:
        return f"{self.subject}: {self.text}" if self.subject else self.text

    @property
    def names(self) -> str:
        """Empty where the subject says it all."""
        if self.loops in ((), (self.subject,)):
            return ""
        return f"({'loops' if self.loops[1:] else 'loop'} {', '.join(self.loops)})"


def notes_by_line(facts: Facts) -> dict[SourceLine, list[Note]]:
    lines: dict[SourceLine, list[Note]] = defaultdict(list)
    helpers = {source.name for source in facts.sources}
    for span, note in _loop_notes(facts.loops, helpers):
        _add(lines[_place(span)], note)
    has_loops = set(lines)
    for span, text in facts.notes:
        if not (_place(span) in has_loops and _is_implied(text, span)):
            _add_remark(lines[_place(span)], text, helpers)
    costs = [(copy.span, copy.why) for copy in facts.copies]
    for span, text in costs + [(move.span, _transfer(move)) for move in facts.transfers if move.in_loop]:
        _add(lines[_place(span)], Note("cost", text))
    for span, why, in_loop in facts.interpreted:
        lines[_place(span)].insert(
            0, Note("cost" if in_loop else "serial", why, "interpreted" + " in a loop" * in_loop)
        )
    return lines


def leads_of(facts: Facts) -> list[tuple[Span, str, Note]]:
    """The few lines that matter most, each with its time or its share of the compiled work, and its first note."""
    notes, weights = notes_by_line(facts), {_place(span): time for span, time in facts.seconds.items()}
    for loop in facts.loops if not facts.seconds else ():
        if _is_a_kernel(loop, facts.loops) and not any(_is_a_kernel(outer, facts.loops) for outer in loop.outer):
            weights[_place(loop.span)] = weights.get(_place(loop.span), 0) + loop.work
    total, leads = sum(weights.values()), []
    for place in sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_LEADS]:
        if weights[place] > _LEAST_SHARE * total:
            amount = (
                duration(weights[place])
                if facts.seconds
                else f"about {weights[place] / total:.0%} of the compiled work"
            )
            leads.append((Span(*place), amount, notes[place][0] if notes.get(place) else Note("plain", "")))
    repeated = [own.span for own in facts.interpreted if own.in_loop and not facts.seconds][:_MOST_LEADS]
    return [(span, "", notes[_place(span)][0]) for span in repeated] + leads


def _is_a_kernel(loop: LoopFacts, loops: Sequence[LoopFacts]) -> bool:
    """Unlike a time loop, which only drives others."""
    return loop.parallel or loop.lanes > 1 or not any(own.parallel and loop in own.outer for own in loops)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.0f} ms"


def summary_of(facts: Facts) -> list[tuple[str, str]]:
    """Labels and their values, for the function as a whole."""
    rows = [("note", remark) for remark in facts.remarks]
    rows += [
        ("transfer", _transfer(move) + f" (line {move.span.line})" * bool(move.span.line)) for move in facts.transfers
    ]
    if facts.cooperations:
        rows.append(("cooperative regions", str(facts.cooperations)))
    arena = "depends on the data" if facts.arena_bytes is None else f"{facts.arena_bytes:,} bytes"
    rows += [("scratch memory", arena), ("copies added", str(len(facts.copies)))]
    meaning = "they may overlap, or take turns in one buffer, so their reads and writes keep their order"
    shared = {
        frozenset(own): own
        for chain in facts.chains
        if len(own := [*dict.fromkeys(filter(str.isidentifier, chain))]) > 1
    }
    return rows + [("may share memory", f"{', '.join(names)} ({meaning})") for names in shared.values()]


def _place(span: Span) -> SourceLine:
    return span.file, span.line, span.function


def _add(line: list[Note], note: Note) -> None:
    """Notes on one line that say the same become one."""
    for position, other in enumerate(line):
        if other.sentence == note.sentence:
            line[position] = other.with_loops(note.loops)
            return
    line.append(note)


def _is_implied(text: str, span: Span) -> bool:
    """Whether the notes on a line's loops make this one needless."""
    is_fused_within = text in ("fused: computed where it is read", f"fused into the loop at line {span.line}")
    return is_fused_within or ": runs band by band" in text


def _add_remark(line: list[Note], text: str, helpers: Collection[str]) -> None:
    """A pass's note on one loop joins the note on that loop's nest."""
    about_a_loop = re.fullmatch(r"(?!fused:)([\w.#\[\]]+): (.*?)(, in \S+\.bands)?", text)
    if about_a_loop is None:
        _add(line, Note("plain", text))
        return
    name, words, _ = about_a_loop.groups()
    subject = _subject(name, helpers)
    kin = [position for position, note in enumerate(line) if note.loops and note.subject == subject]
    if not kin:
        line.append(Note("plain", words, subject, (name,)))
        return
    position = next((position for position in kin if name in line[position].loops), kin[0])
    note = line[position].with_loops([name])
    addition = "a part is unrolled" if words == "unrolled" else words
    line[position] = note if words in note.text else replace(note, text=f"{note.text}; {addition}")


def _loop_notes(loops: Sequence[LoopFacts], helpers: Collection[str]) -> Iterator[tuple[Span, Note]]:
    busy = {outer for loop in loops if loop.parallel for outer in loop.outer}
    for nest in sorted(_nests(loops, helpers), key=lambda nest: bool(_chore_of(nest[0]))):
        note = _spread(nest) or _serial(nest, holds_threads=not busy.isdisjoint(nest))
        names = tuple(loop.name for loop in nest)
        text = _chore_of(nest[0]) + note.text
        yield nest[0].span, replace(note, text=text, subject=_subject(names[0], helpers), loops=names)


def _chore_of(loop: LoopFacts) -> str:
    """The opening words for a loop that the compiler added. Its note comes after those on the user's own."""
    return next((f"{chore}, " for part, chore in _CHORES.items() if part in loop.name), "")


def _subject(name: str, helpers: Collection[str]) -> str:
    """`blur.rows.sum[1]#2` gives `blur.rows`. A statement that assigns no name has no subject."""
    first, *rest = re.split(r"[\[#]", name)[0].split(".")
    parts = [first, rest[0]] if first in helpers and rest else [first]
    return "" if re.fullmatch(r"line\d+", parts[-1]) else ".".join(parts)


def _nests(loops: Sequence[LoopFacts], helpers: Collection[str]) -> list[list[LoopFacts]]:
    """Each loop joins the nearest one round it that comes from the same statement."""

    def statement_of(loop: LoopFacts) -> tuple[SourceLine, str]:
        return _place(loop.span), _subject(loop.name, helpers)

    nests: dict[LoopFacts, list[LoopFacts]] = defaultdict(list)
    for loop in loops:
        nests[next(top for top in (*loop.outer, loop) if statement_of(top) == statement_of(loop))].append(loop)
    return list(nests.values())


def _spread(nest: Sequence[LoopFacts]) -> Note | None:
    """The note for a nest that puts a GPU, threads or lanes to work."""
    has_threads, host = any(loop.parallel for loop in nest), _host_of(nest[0])
    if any(loop.is_spread for loop in nest):
        return Note("fast", "depends only on the key, so all the lanes share it")
    if any(loop.device != HOST for loop in nest):
        return _spread_on_gpu(nest)
    widths = " or ".join(map(str, sorted({loop.lanes for loop in nest} - {1})))
    ways = [f"{widths} at a time in SIMD lanes"] * bool(widths)
    ways += ["by calls to BLAS"] * any(loop.calls_blas for loop in nest)
    if has_threads:
        shapes = (shape for suffix, shape in _SHAPES.items() if any(suffix in loop.name for loop in nest))
        return Note("fast", ", ".join(filter(None, ["threads share the work", next(shapes, None), *ways])))
    if not ways:
        return None
    reason = _reason_of(nest)
    text = ", ".join([*ways, f"within each {host}" if host else "on one thread"])
    return Note("fast", f"{text}; a part is serial, because {reason}" if reason else text)


def _spread_on_gpu(nest: Sequence[LoopFacts]) -> Note | None:
    if any(loop.parallel for loop in nest):
        return Note("fast", "runs on the GPU, whose threads share the work")
    lanes = max(loop.lanes for loop in nest)
    return Note("fast", f"shared among the threads of a {'warp' if lanes <= WARP else 'block'}") if lanes > 1 else None


def _serial(nest: Sequence[LoopFacts], holds_threads: bool) -> Note:
    reason = _reason_of(nest)
    because = f", because {reason}" if reason else ""
    if (holder := _holder_of(nest[0])) and not reason and not _is_inside(nest[0].span, holder.span):
        way = "whose work threads share" if holder.parallel else "in SIMD lanes"
        return Note("fast", f"computed as a part of line {holder.span.line}, {way}")
    if host := _host_of(nest[0]):
        return Note("plain", f"serial within each {host}{because}")
    if holds_threads:
        where = "" if nest[0].device == HOST else " on the GPU"
        return Note("plain", f"serial{where}{because}; the work inside it is shared among threads")
    if nest[0].device != HOST:
        return Note("serial", f"runs on the GPU, on one thread{because}", fix=reason and advice_for(reason))
    if _is_the_librarys(nest):
        return Note("plain", "a part of this library call is serial")
    if reason:
        return Note("serial", f"serial{because}", fix=advice_for(reason))
    step = f's.parallel(s.loop("{nest[0].name}"))'
    return Note("serial", "serial, though its iterations are independent", fix=f"`{step}` in a schedule")


def _is_the_librarys(nest: Sequence[LoopFacts]) -> bool:
    """Whether the loops are those of a call, which the user can neither see nor change."""
    span = nest[0].span
    text = sources.line_of(span.file, span.line, span.function).encode()[span.column : span.end_column or None]
    is_call = re.match(rb"[\w.]+\(", text) and not re.search(rb"\bfor\b", text) and not re.match(rb"(while|if)\(", text)
    return bool(is_call) and any(loop.why_serial for loop in nest) and "written order" not in str(nest[0].why_serial)


def _reason_of(nest: Sequence[LoopFacts]) -> str | None:
    return None if _is_the_librarys(nest) else next((loop.why_serial for loop in nest if loop.why_serial), None)


def _is_inside(inner: Span, loop: Span) -> bool:
    """In the source, and not just because statements were fused."""
    while inner.function != loop.function and inner.caller:
        inner = inner.caller
    is_statement = re.match(r"\s*(for|while)\b", sources.line_of(loop.file, loop.line, loop.function))
    return inner.line == loop.line or (bool(is_statement) and inner.line > loop.line)


def _holder_of(loop: LoopFacts) -> LoopFacts | None:
    """The nearest loop round this one that is spread out."""
    return next((outer for outer in reversed(loop.outer) if outer.lanes > 1 or outer.parallel), None)


def _host_of(loop: LoopFacts) -> str | None:
    """What runs the whole of this loop, if a loop round it is spread out."""
    if (outer := _holder_of(loop)) is None:
        return None
    worker = "GPU thread" if outer.device != HOST else "SIMD lane" if outer.lanes > 1 else "thread"
    return worker + f" of line {outer.span.line}" * (outer.span.line != loop.span.line)


def _transfer(move: Transfer) -> str:
    where = "back from the GPU" if move.to == HOST else "to the GPU"
    when = " in those iterations that need it" if move.in_branch else " in each iteration"
    return f"`{move.array}` is copied {where}" + when * move.in_loop
