import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = os.environ.get("VEILMINE_DATA")
    if not folder:
        pytest.skip("VEILMINE_DATA is not set")
    return Path(folder).resolve()
