import pytest

import synthstat as ss
from synthstat.io import read_together


def test_a_file_in_another_dialect_does_not_take_the_originals_decimal_mark_unsaid(tmp_path):
    (tmp_path / "a.csv").write_text("age,income\n30,14000\n40,12000\n")
    (tmp_path / "b.csv").write_text("age;income\n30;14.000\n40;12.000\n")
    notes = read_together(tmp_path / "a.csv", tmp_path / "b.csv")[2]
    assert [(note.column, note.kind) for note in notes] == [("income", "decimal")]


def test_a_release_in_the_encoding_of_the_original_is_read_again(file, tmp_path):
    original = file(("town\n" + "Łódź\nGdańsk\n" * 20).encode("cp1250"))
    syn = ss.synthesize(ss.read(original, encoding="cp1250"), "sample", seed=1)
    (same,), (plain,) = ss.write(syn, tmp_path / "s.csv"), ss.write(syn[0], tmp_path / "p.csv")
    (other,) = ss.write(syn, tmp_path / "u.csv", encoding="utf-8")
    assert "Łódź".encode("cp1250") in same.read_bytes()
    assert ss.read(tmp_path / "s.csv.json")[0].equals(syn[0])
    for found in read_together(original, same, plain, other, encoding="cp1250")[1]:
        assert found.frames[0].equals(syn[0])
    with pytest.raises(ss.SynthstatError, match="cp1250 lacks some of its letters"):
        ss.write(syn[0].replace("Łódź", "Москва"), tmp_path / "r.csv")
