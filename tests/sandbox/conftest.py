import pytest

from bridge.sandbox.purview import PurviewSimulator
from tests.support.data_map import install_test_types


@pytest.fixture
def sim(tmp_path):
    with PurviewSimulator(tmp_path) as running:
        install_test_types(running)
        yield running
