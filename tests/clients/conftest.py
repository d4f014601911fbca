import pytest
from serving import KEY, MARKUP, serving


@pytest.fixture(scope="module")
def url():
    with serving("--name", MARKUP, PENTAD_API_KEY=KEY) as address:
        yield address
