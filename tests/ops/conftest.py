import pytest

from tf_caps.ops import backend


@pytest.fixture
def first_use(monkeypatch):
    """The next call chooses a back end as a user's first one does, with fallback allowed."""
    monkeypatch.delenv("TF_CAPS_REQUIRE_FUSED", raising=False)
    caches = (backend._load, backend._warn_once)
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()
