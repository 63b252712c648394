from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Real files that other people made, which the repository may not hold."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data (../shared/data) is not beside this checkout")
    return folder
