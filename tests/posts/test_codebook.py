import gzip
from pathlib import Path

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.posts.codebook import built_in, read_codebook
from tefspan.tef.judge import Judge
from tefspan.tef.prompts import STYLES, build_prompts

INPUTS = Path(__file__).parents[1] / "files" / "inputs"


def write(tmp_path, body):
    (tmp_path / "book.yaml").write_text(f"dimensions:\n  d:\n    question: Is it?\n{body}", encoding="utf-8")
    return tmp_path / "book.yaml"


def test_yes_and_no_stay_words(tmp_path):
    dimension = read_codebook(write(tmp_path, "    Labels: {yes: It is., no: It is not., 007: A spy.}"))["d"]
    assert list(dimension.labels) == ["yes", "no", "007"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("    labels: {a: One.}", "2 to 200 labels"),
        ("    labels:\n      a: One.\n      a: Two.", "line 6: 'a' stands twice"),
        ("    labels: {a: One., A: Two.}", "must differ"),
        ("    lables: {a: One., b: Two.}", "Did you mean 'labels'"),
        ("    labels: {a: One., b: ''}", "labels, b, description: the text is empty"),
        ("    labels: {a; b: One., c: Two.}\n    multiple: true", "cannot hold `;`"),
        ("    labels: {a: One., b: Two.}\n    multiple: some", "multiple: .*boolean"),
        ("    labels: [a, b]", "name: ..."),
        ("    labels: {a: One., b: Two.}\n    letters: [A, A]", "different capital"),
        ("    labels: a: b", "line 4"),
        ("", "labels: this is missing"),
        ("    labels: {a: {descripton: One.}, b: Two.}", "Did you mean 'description'"),
        ("    labels: &l {a: *l}", "line 4: .*recursive"),
        ("    labels: {{a}: One.}", "line 4: .*Put quotes around a text that begins with {"),
        ('    labels: "\\U99999999"', "line 4: .*escape code"),
        ("    labels: é\n\n      \x07", "line 6: delete the unseen character U.0007"),
    ],
)
def test_a_broken_codebook_names_the_file_and_the_cause(tmp_path, body, cause):
    with pytest.raises(InputError, match=f"book.yaml.*{cause}"):
        read_codebook(write(tmp_path, body))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_mind_has_six_dimensions_in_three_styles(language):
    codebook = read_codebook("mind", language)
    assert len(codebook) == 6
    for dimension in codebook.values():
        prompts = {
            style: build_prompts(dimension, dimension.letters, ["TEXT"], style)[0].request for style in STYLES
        }
        assert dimension.language == language and dimension.letters == ("C", "S")
        assert len(prompts["minimal"]) < len(prompts["original"]) < len(prompts["verbose"])
        assert all(
            part in prompt for prompt in prompts.values() for part in ["TEXT", *dimension.labels.values()]
        )


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("style", ["authors", "authors_verbose", "authors_minimal"])
def test_the_authors_styles_ask_after_the_text_and_open_no_reply(language, style):
    for dimension in read_codebook(built_in(f"mind_{language}_names")).values():
        [prompt] = build_prompts(dimension, dimension.letters, ["TEXT"], style)
        before, after = prompt.request.split("TEXT")
        assert dimension.language == language and prompt.opening == ""
        assert f"C: {dimension.labels['change']}\nS: {dimension.labels['stability']}" in before
        assert {"en": "C or S", "zh": "C 或 S"}[language] in after


def test_the_authors_styles_take_letters_even_for_names_of_one_token(real):
    assert Judge(real, read_codebook(built_in("film"))["opinion"], "authors").answers == ("A", "B")


def test_names_are_the_answers_only_where_each_is_one_token(real, backbone):
    film = read_codebook(built_in("film"))["opinion"]
    assert (Judge(real, film).answers, Judge(backbone, film).answers) == (
        ("positive", "negative"),
        ("A", "B"),
    )


def request(dimension, answers=("A", "B", "C")):
    return build_prompts(dimension, answers, ["TEXT"], "minimal")[0].request


def test_a_plain_codebook_gives_a_plain_prompt():
    assert request(read_codebook(INPUTS / "codebook.yaml")["stance"]) == (
        "Question: Does the writer support the plan?\n"
        "A (favour): The writer supports it.\n"
        "B (against): The writer opposes it.\n"
        "C (neutral): The text takes no side on it.\n"
        'Answer with one letter: A or B or C.\n\nText: "TEXT"'
    )


def test_instructions_examples_and_exclusions_stand_with_their_label():
    dimension = read_codebook(INPUTS / "codebook_full.yaml")["stance"]
    assert request(dimension.reversed()).splitlines()[1:10] == [
        "Instructions: Go by the writer's own view.",
        "A (against): The writer opposes it.",
        '  Example: "A waste of money."',
        "B (favour): The writer supports it.",
        '  Example: "At last, a tram!"',
        '  Example: "Build it now."',
        "  Does not cover: Support for only a part of it.",
        "C (neutral): The text takes no side on it.",
        '  Example: "When does it open?"',
    ]


def test_a_table_and_yaml_give_the_same_codebook(tmp_path):
    expected = read_codebook(INPUTS / "codebook_full.yaml")
    frame = pd.read_csv(INPUTS / "codebook_table.csv")
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    for source in (INPUTS / "codebook_table.csv", tmp_path / "book.xlsx", frame):
        assert read_codebook(source) == expected
    assert read_codebook(expected) is expected


def test_a_table_may_give_letters_and_numbered_examples_and_no_dimension():
    rows = [
        ["Is it?", "Neutral", "No side.", "N", "", ""],
        ["", "a", "One.", "Y", "x", "y"],
        ["", "b", "Two.", "Z", "", ""],
    ]
    frame = pd.DataFrame(rows, columns=["Question", "Label", "Description", "Letter", "Example", "Example"])
    with pytest.warns(UserWarning, match="not shown 'exmples'"):
        dimension = read_codebook(frame.assign(exmples="z"))["category"]
    numbered = frame.set_axis([*frame.columns[:4], "Example 1", "Example 2"], axis=1)
    assert read_codebook(numbered) == {"category": dimension}
    assert (dimension.letters, dimension.examples) == (("Y", "Z", "N"), {"a": ("x", "y")})


def test_all_mistakes_come_together(tmp_path):
    (tmp_path / "book.csv").write_text("question,label,description\nIs it?,a,One.\n,a,Two.\nWas it?,b,\n")
    with pytest.raises(
        InputError, match="(?s)row 3: .*twice.*row 4: `question` differs.*row 4: .*must be filled in"
    ):
        read_codebook(tmp_path / "book.csv")
    with pytest.raises(
        InputError, match="(?s)3 mistakes.*labels, a.*labels, b.*'e', labels: this is missing"
    ):
        read_codebook(write(tmp_path, "    labels: {a: '', b: [x]}\n  e: {question: Why}"))


def test_a_comment_that_may_be_text_is_shown(tmp_path, recwarn):
    read_codebook(
        write(tmp_path, "    labels:  # two\n      a: One.  # fine\n      b: 'Two #b' # fine\n# end")
    )
    assert not recwarn
    read_codebook(INPUTS / "codebook_with_hash.yaml")
    read_codebook(write(tmp_path, "    labels:\n      a: Ranked # 1\n      b: Backs  #MeToo"))
    read_as = [str(warning.message).split("'")[1] for warning in recwarn]
    assert read_as == ["The writer backs", "The writer opposes", "Ranked", "Backs"]


def test_doubled_braces_are_text(tmp_path):
    dimension = read_codebook(INPUTS / "codebook_with_braces.yaml")["notation"]
    assert dimension.placeholders == []
    assert (
        dimension.question == dimension.filled({}).question == "Does the post write a set, as in {2, 4, 6}?"
    )
    mixed = read_codebook(
        write(tmp_path, "    instructions: See {{x}} on {topic}.\n    labels: {a: A, b: B}")
    )["d"]
    assert mixed.placeholders == ["topic"]
    assert mixed.filled({"topic": "{{y}}"}).instructions == "See {x} on {{y}}."


def test_a_field_in_two_spellings_is_announced():
    with pytest.warns(UserWarning, match="`Question` stands twice, in two spellings. The later is used"):
        assert read_codebook(INPUTS / "codebook_field_twice.yaml")["s"].question == "other"


def test_nesting_and_aliases_are_bounded(tmp_path):
    with pytest.raises(InputError, match="codebook_aliases.yaml, line 11: its aliases repeat"):
        read_codebook(INPUTS / "codebook_aliases.yaml")
    doubling = "".join(f"    x{n + 1}: &x{n + 1} [*x{n}, *x{n}]\n" for n in range(40))
    with pytest.raises(InputError, match="aliases repeat more than 200,000 values"):
        read_codebook(write(tmp_path, f"    x0: &x0 [a]\n{doubling}"))
    (tmp_path / "deep.json").write_text('{"a": ' * 5000)
    (tmp_path / "deep.yaml").write_text("- " * 5000)
    for path in (INPUTS / "codebook_nested.yaml", tmp_path / "deep.json", tmp_path / "deep.yaml"):
        with pytest.raises(InputError, match="line 1: (nested more than 50 deep|.*nesting depth)"):
            read_codebook(path)


def test_an_ordinary_alias_is_read(tmp_path):
    codebook = read_codebook(
        write(tmp_path, "    labels: &l {a: One., b: Two.}\n  e: {question: Why, labels: *l}")
    )
    assert codebook["e"].labels == {"a": "One.", "b": "Two."}


@pytest.mark.parametrize("name", ["codebook_table.csv", "codebook_full.yaml"])
def test_a_packed_codebook_is_read_as_what_it_holds(tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((INPUTS / name).read_bytes()))
    assert read_codebook(tmp_path / f"{name}.gz") == read_codebook(INPUTS / name)


def test_a_dimension_may_allow_several_labels(tmp_path):
    from_yaml = read_codebook(write(tmp_path, "    multiple: true\n    labels: {a: One., b: Two.}"))
    (tmp_path / "book.csv").write_text(
        "dimension,question,multiple,label,description\nd,Is it?,TRUE,a,One.\n,,,b,Two.\ne,Why?,,a,One.\n,,,b,Two.\n"
    )
    from_table = read_codebook(tmp_path / "book.csv")
    assert from_table["d"] == from_yaml["d"] and from_table["d"].multiple and not from_table["e"].multiple


@pytest.mark.filterwarnings("ignore:.*read as")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["codebook_table.csv", "codebook_full.yaml"])
def test_a_text_file_is_read_as_what_it_holds(tmp_path, name, encoding):
    (tmp_path / "book.txt").write_text((INPUTS / name).read_text("utf-8"), encoding)
    assert read_codebook(tmp_path / "book.txt") == read_codebook(INPUTS / name)


def test_a_codebook_may_keep_the_fence_that_it_was_copied_with(tmp_path):
    (tmp_path / "book.yaml").write_bytes(b"```yaml\n" + (INPUTS / "codebook.yaml").read_bytes() + b"```\n")
    assert read_codebook(tmp_path / "book.yaml") == read_codebook(INPUTS / "codebook.yaml")
