"""The label that stands for a Denodo tag."""

from hypothesis import given
from hypothesis import strategies as st

from bridge.mapping.marks import label_of
from bridge.mapping.rules.rules import LABEL


@given(st.lists(st.text(min_size=1, max_size=70), unique_by=str.lower, max_size=5))
def test_every_tag_has_a_valid_label_that_no_other_has(tags):
    tags = list({name.lower(): name for name in tags + [label_of(tag) for tag in tags]}.values())
    assert all(LABEL.fullmatch(label_of(tag)) for tag in tags)
    assert len({label_of(tag).lower() for tag in tags}) == len(tags)
