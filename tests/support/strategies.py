"""Hypothesis strategies that the tests of several parsers share."""

from hypothesis import strategies as st

TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)
