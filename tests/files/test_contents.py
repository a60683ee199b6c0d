import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.files.reading import read_table

CSV = b"id,text\n1,Good\n"


def texts(path, **options):
    return list(read_table(path, ["text"], **options).frame.text)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("name", "encoding", "expected"),
    [
        ("windows_1252.csv", "Windows-1252", ["It’s great"]),
        (
            "windows_1250.csv",
            "Windows-1250",
            ["Zgadzam się z tą decyzją, świetny pomysł.", "Příliš drahé řešení."],
        ),
        ("shift_jis.csv", "CP932", ["この政策に賛成です。", "税金が高すぎると思います。"]),
    ],
)
def test_another_encoding_is_read_and_named(inputs, name, encoding, expected):
    with pytest.warns(UserWarning, match=f"(?i){name}: read as {encoding}.*--encoding"):
        assert texts(inputs / name) == expected


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "房间很干净，服务也很好。"),
        ("cp1252", "It won’t cost £5 or €6"),
        ("cp1252", "It’s"),
        ("cp1252", "naïve"),
        ("cp1251", "Это хороший план"),
        ("cp1254", "Bu şehir planı çok güzel herkesin işine yarayacağını düşünüyorum"),
        ("utf-16-le", "Très bien"),
    ],
)
def test_a_short_text_keeps_its_letters(saved, encoding, text):
    with pytest.warns(UserWarning, match="read as"):
        assert texts(saved(f"id,text\n1,{text}\n".encode(encoding))) == [text]


def test_a_named_encoding_overrides_the_guess(inputs):
    assert texts(inputs / "windows_1252.csv", encoding="mac-roman") == ["Itís great"]
    with pytest.raises(InputError, match="line 2: this is not valid utf-8"):
        texts(inputs / "windows_1252.csv", encoding="utf-8")
    with pytest.raises(InputError, match="cannot read it as 'ansi-ish'"):
        texts(inputs / "windows_1252.csv", encoding="ansi-ish")


@pytest.mark.parametrize("text", ["a\x01\x02\x03b", "\x1b$B red", "~{<:Ky2;S{#~}", "+AGEAYgBj- 1+1"])
def test_odd_ascii_is_no_other_encoding(saved, text):
    assert texts(saved(f"id,text\n1,{text}\n")) == [text]


def test_an_accent_far_down_a_file_is_seen(saved):
    assert texts(saved("id,text\n" + "1,plain words\n" * 20_000 + "2,café\n"))[-1] == "café"


def test_damaged_utf8_is_refused(inputs, saved):
    with pytest.raises(InputError, match="utf8_cut_short.csv, line 5: .*cut short"):
        texts(inputs / "utf8_cut_short.csv")
    sound = "1,It’s a café\n".encode()
    with pytest.raises(InputError, match="line 3: this is not valid utf-8"):
        texts(saved(b"id,text\n" + sound + b"2,It\x92s\n" + sound))


def test_a_packed_file_is_read(inputs, saved):
    assert texts(inputs / "posts.csv.gz") == ["Good"]
    assert texts(saved(bz2.compress(CSV), "t.csv.bz2")) == ["Good"]
    assert texts(saved(lzma.compress(b'{"text": "Good"}'), "t.jsonl.xz")) == ["Good"]
    assert texts(saved(zipped({"Form.csv": CSV, "__MACOSX/._Form.csv": "x"}), "t.zip")) == ["Good"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv.gz", gzip.compress(CSV)[:-9], "cannot read this as an archive"),
        ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), r"one file, not 2 \(a.csv, b.csv\)"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "Excel 97-2003"),
        ("t.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "with a password"),
        ("t.ods", zipped({"mimetype": ""}), "does not read .ods files"),
    ],
    ids=["cut short", "two files", "xls", "locked", "ods"],
)
def test_another_kind_of_file_is_refused_by_name(saved, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        texts(saved(content, name))


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_is_refused_by_name(tmp_path, version):
    pd.DataFrame({"text": ["Good"]}).to_stata(tmp_path / "t.dta", version=version)
    with pytest.raises(InputError, match="does not read .dta files"):
        texts(tmp_path / "t.dta")


def test_a_wrong_suffix_does_not_hide_a_table(inputs, saved):
    assert texts(saved("id\ttext\n1\tGood\n", "t.xls")) == ["Good"]
    assert texts(saved((inputs / "far_cell.xlsx").read_bytes(), "t.csv")) == ["Good"]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.xlsx"])
def test_unpacking_is_bounded(saved, name):
    huge = bytes(51_000_000)
    packed = gzip.compress(huge) if name.endswith("gz") else zipped({"t.csv": huge})
    with pytest.raises(InputError, match="unpacks to more than 50 MB"):
        texts(saved(packed, name))


def test_another_encoding_is_seen_far_down_a_file(saved):
    content = "id,text\n" + "1,plain words\n" * 20_000 + "2,Très bon café\n"
    with pytest.warns(UserWarning, match="read as"):
        assert texts(saved(content.encode("cp1252")))[-1] == "Très bon café"
