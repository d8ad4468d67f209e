import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspool.experiments.pieces import pieces_in, split, without


def texts(text, **options):
    return [piece.text for piece in pieces_in(split(text, **options))]


def less(text, *gone, **options):
    tree = split(text, **options)
    return without(tree, {piece: "" for piece in pieces_in(tree) if piece.text in gone})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. Two!  Three?\nFour", ["One.", "Two!", "Three?", "Four"]),
        ("Ask Dr. Li, e.g. at 3.5 pm. Then go.", ["Ask Dr. Li, e.g. at 3.5 pm.", "Then go."]),
        ('He said "No way." She left.', ['He said "No way."', "She left."]),
        ("1. Look it up.\r\n2. Refund it.", ["1. Look it up.", "2. Refund it."]),
        ("Refund any\n  order at once. Be kind.", ["Refund any\n  order at once.", "Be kind."]),
        ("Refund any\r\norder at once.", ["Refund any\r\norder at once."]),
        ("user ada logged in\nuser bob left", ["user ada logged in", "user bob left"]),
        ("返金します。よろしい？はい", ["返金します。", "よろしい？", "はい"]),
        ("id=7 name='Ada Li' vip=True", ["id=7", "name='Ada Li'", "vip=True"]),
        ("[Document(id=1, page_content='A b c. D e f.')]", ["id=1", "A b c.", "D e f."]),
        ("<doc>A b.</doc><doc id=2>C d. E f.</doc>", ["A b.", "<doc id=2>", "C d.", "E f."]),
        ("यह एक है। वह दो है।", ["यह एक है।", "वह दो है।"]),
        ("Call it with force=true always.", ["Call it with force=true always."]),
        ('{"id": 7, "tags": ["a"], "none": []}', ['"id": 7', '"a"', '"none": []']),
        ("{'day': date(2026, 1, 2), 'ok': True}", ["'day': date(2026, 1, 2)", "'ok': True"]),
        ('{"note": "It is \\"old\\". Caf\\u00e9 is shut."}', ['It is "old".', "Café is shut."]),
        ('{"text": "{\\"vip\\": true, \\"n\\": 1}"}', ['"vip": true', '"n": 1']),
        ('Found:\n```\n{"a": 1}\n```\nDone.', ["Found:", '"a": 1', "Done."]),
        ('[{"a": 1}, {"b": 2}, {"c": "cut of', ['"a": 1', '"b": 2', ', {"c": "cut of']),
    ],
)
def test_pieces_are_sentences_lines_and_fields(text, expected):
    assert texts(text) == expected


def test_what_is_left_keeps_its_layout():
    assert less("A b. C d.\n\nE f. G h.", "C d.", "E f.") == "A b.\n\nG h."
    assert less('{\n  "a": 1,\n  "b": {"c": 2}\n}', '"c": 2') == '{\n  "a": 1\n}'
    assert less('{"a":1}', '"a":1') == "{}" and less("Only this.", "Only this.") == "..."


def test_a_calls_arguments_keep_their_fields():
    arguments = '{"id": 7, "note": "Refund it at once."}'
    assert texts(arguments, keeps_fields=True) == ["Refund it at once."]
    assert less(arguments, "Refund it at once.", keeps_fields=True) == '{"id": 7, "note": "..."}'


TEXTS = st.text(" .!\n\\'\"{}[],:=aé。", max_size=20)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(TEXTS, VALUES, max_size=4), st.randoms(), st.booleans(), st.booleans())
def test_json_stays_json_whatever_is_left_out(value, random, as_python, keeps_fields):
    write, read = (repr, ast.literal_eval) if as_python else (json.dumps, json.loads)
    tree = split(write(value), keeps_fields=keeps_fields)
    assert without(tree, {}) == write(value)
    gone = {piece: "" for piece in pieces_in(tree) if random.random() < 0.5}
    assert isinstance(read(without(tree, gone)), dict)


@pytest.mark.parametrize("unit", ['{"a": ', "[", '["', "a=", "a=b ", " ", ". ", "a\n", "{'"])
def test_odd_text_is_split_whole(unit):
    assert without(split(unit * 20_000), {}) == unit * 20_000
