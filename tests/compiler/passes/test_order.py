"""The pipeline meets the ordering needs that it states."""

import pytest

from prong.compiler.pipeline import ORDER, PIPELINE

NAMES = [step.name for step in PIPELINE]


@pytest.mark.parametrize(("earlier", "later", "why"), ORDER)
def test_the_need_is_met(earlier, later, why):
    assert later in NAMES[NAMES.index(earlier) + 1 :], why


def test_every_pass_says_why_it_stands_where_it_does():
    assert {name for need in ORDER for name in need[:2]} == set(NAMES)
