import pytest

from bridge.sandbox.purview import PurviewSimulator


@pytest.fixture
def sim(tmp_path):
    with PurviewSimulator(tmp_path) as running:
        yield running
