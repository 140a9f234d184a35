import pytest


@pytest.fixture(scope="session", autouse=True)
def _with_a_driver(gpu):
    pass
