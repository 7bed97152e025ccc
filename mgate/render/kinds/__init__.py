"""The kinds of finding: how each is recognised, whom it harms and what to do about it. No kind knows a store.

A pattern is a list of terms, all of which a failure must meet. A term is a word, `a|b` for either, or `!a` for none.
`findings.words` gives a failure's words. Its kind is the first in KINDS with a pattern that it meets, so a special
case stands above the general one.
"""

from mgate.render.kinds import answers, erased, leaks, losses
from mgate.render.kinds.kind import HARMS, REACHED, Kind

__all__ = ["HARMS", "KINDS", "REACHED", "Kind"]

KINDS = (*leaks.KINDS, *losses.KINDS, *erased.KINDS, *answers.KINDS)
