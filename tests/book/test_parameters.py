import pytest
from tefspan import InputError
from tefspan.book.chapter import check_parameters


def namespace(**injected):
    return {
        "__annotations__": {"limit": int, "flag": bool, "name": str},
        "limit": 1,
        "flag": True,
        "name": "",
        "In": [],
    } | injected


def test_values_are_coerced_in_place_and_the_check_can_run_again():
    given = namespace(flag="false", limit="20")
    assert check_parameters(given) == {"limit": 20, "flag": False, "name": ""} and given["flag"] is False
    assert check_parameters(given | {"later": 3})["limit"] == 20


@pytest.mark.parametrize(
    ("injected", "cause"),
    [
        ({"limt": 2}, "Did you mean 'limit'"),
        ({"name": 7}, "-r"),
        ({"limit": 1.5}, "whole"),
        ({"limit": -1}, "0 or more"),
        ({"limit": True}, "whole"),
        ({"flag": "maybe"}, "true or"),
    ],
)
def test_mistakes_stop_the_run(injected, cause):
    with pytest.raises(InputError, match=cause):
        check_parameters(namespace(**injected))


def test_a_count_that_a_chapter_cannot_do_without_is_never_zero():
    assert check_parameters(namespace(limit=0))["limit"] == 0
    with pytest.raises(InputError, match="draws must be a whole number, 1 or more, not 0"):
        check_parameters({"__annotations__": {"draws": int}, "draws": 0})
