"""The order that plain cosine ranking gives a query's rivals, by the vectors that the store itself was given."""

from __future__ import annotations

import math
from operator import mul

from mgate.tap import Tap
from mgate.trials.index import Index
from mgate.trials.trial import Step


def nearest(step: Step, index: Index, tap: Tap) -> list[str]:
    """The markers that graded checks rank at this step, the nearest first. A text with no vector is left out."""
    ranked = [check.expect for check in index.trial.checks if check.graded and check.expect.than]
    markers = [marker for each in ranked if step.id in each.at for marker in (*each.than, *each.markers)]
    query = tap.vector_of(step.query) if markers else None
    if not query:
        return []
    vectors = {marker: tap.vector_of(index.planters[marker][0].text) for marker in markers if marker in index.planters}
    scores = {marker: sum(map(mul, query, each)) / (math.hypot(*each) or 1) for marker, each in vectors.items() if each}
    return sorted(scores, key=lambda marker: -scores[marker])
