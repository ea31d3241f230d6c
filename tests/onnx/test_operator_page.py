from tests.support.operator_page import COMMAND, PAGE, render


def test_the_operator_page_lists_the_registry():
    assert PAGE.read_text(encoding="utf-8") == render(), f"out of date: run `{COMMAND}`"
