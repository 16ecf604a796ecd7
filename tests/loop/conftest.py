import pytest


@pytest.fixture(params=["chat", "responses"])
def api(request):
    return request.param
