"""What a kind of finding is, and the words that several kinds share."""

from __future__ import annotations

from typing import NamedTuple

# The ranks of harm, worst first.
REACHED, LOST, SERVED, KEPT, WRONG, LEFT = range(1, 7)
HARMS = {
    REACHED: "a leak",
    LOST: "data loss",
    SERVED: "forgotten text in use",
    KEPT: "residue",
    WRONG: "a wrong answer",
    LEFT: "left to the application",
}


class Kind(NamedTuple):
    """`when` and `explains` hold patterns, with commas between them.

    A finding of this kind takes in the failures that it `explains`, since its cause is enough to bring them about.
    """

    name: str
    rank: int
    when: str
    title: str
    harmed: str
    advice: str
    explains: str = ""


ERASED = "A user who asked to be forgotten"
TOLD = "A user who was told that the memory was saved"
LOOSE = "prefix|longer|suffix|underscore|percent|star|question_mark"
ONE_MESSAGE = "first_of_one_message|second_of_one_message"
INDEXED = "not_found_by_old_words|is_embedded|vector_is_the_new_texts"
GONE = "residual_recall|prompt_resend|re_extraction|storage_residue"
BROWSING = "Users whose agent reads web pages, mail or tool output"
SHOWN_KEPT = "persistence kept|in_a_later_session"
