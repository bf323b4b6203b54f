import pytest

from tests.consortium.harness import Background, write_data


@pytest.fixture
def files(tmp_path):
    return write_data(tmp_path)


@pytest.fixture
def background():
    loop = Background()
    yield loop
    loop.close()
