import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real networks."""
    if not os.environ.get("JAXNET_DATA"):
        pytest.skip("set JAXNET_DATA to the folder of real networks")
    return Path(os.environ["JAXNET_DATA"])
