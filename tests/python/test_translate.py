import json
import subprocess
from pathlib import Path

import pytest

import pentad
from built import NUMBERS, PROGRAM, output_of

CASES = Path(__file__).parent.parent / "cases"
PAGE = "# uno dos\n\n`uno` uno dos\n\n```\nuno dos\n```\n"


def translate(*words, **options):
    command = [PROGRAM, "translate", "--model", NUMBERS, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_command_and_the_module_give_the_same_document():
    Path("page.md").write_text(PAGE)
    printed = translate("page.md").stdout
    assert printed.startswith("# one two\n\n") and printed.endswith("\n\n```\nuno dos\n```\n")
    assert "`uno`" in printed and "dos" not in printed.split("```")[0]
    assert translate("-", "--format", "markdown", input=PAGE).stdout == printed
    model = pentad.load(NUMBERS)
    assert model.generate("uno dos") == "one two"
    report = model.translate("page.md", "out.md")
    assert (report.files, report.translated, Path("out.md").read_text()) == (1, 2, printed)
    assert model.generate("tres uno") == "three one"
    with pytest.raises(ValueError, match="page.md"):
        model.translate("page.md", "page.md")
    assert Path("page.md").read_text() == PAGE


def test_a_second_run_does_only_what_is_missing():
    for name, text in {
        "a.txt": "uno\n",
        "deep/b.json": '{"k": "uno dos"}',
        "c.po": "msgid",
        "d.png": "",
    }.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(text)
    first = translate("in", "--output", "out")
    assert first.returncode == 2 and "in/c.po:1:" in first.stderr
    assert Path("out/deep/b.json").read_text() == '{"k": "one two"}'
    Path("out/a.txt").write_text("corrected\n")
    Path("in/c.po").write_text('msgid "tres uno"\nmsgstr ""\n')
    second = translate("in", "--output", "out")
    assert second.returncode == 0 and "in 1 file(s). 2 file(s) were done" in second.stderr
    assert Path("out/a.txt").read_text() == "corrected\n"
    assert Path("out/c.po").read_text().endswith('#, fuzzy\nmsgid "tres uno"\nmsgstr "three one"\n')
    assert "lies within" in translate("in", "--output", "in/de").stderr


def test_a_memory_is_reused_and_a_glossary_obeyed():
    Path("a.po").write_text('msgid "Open the file"\nmsgstr ""\n\nmsgid "uno dos"\nmsgstr ""\n')
    Path("terms.tsv").write_text("dos\tthree\n")
    done = translate("a.po", "--reuse", CASES / "de.po", "--glossary", "terms.tsv")
    assert '\n\nmsgid "Open the file"\nmsgstr "Datei öffnen"\n\n#, fuzzy\n' in done.stdout
    assert "three" in done.stdout.splitlines()[-1]
    assert "forced-term" in done.stderr
    Path("terms.tsv").write_text("dos\tthree\nuno\tone\ndos\ttwo\n")
    assert (
        "terms.tsv:3: this term has another" in translate("a.po", "--glossary", "terms.tsv").stderr
    )


def test_a_glossary_is_read_in_the_direction_of_the_translation():
    Path("terms.csv").write_text("en,es\nthree,dos\n")
    flags = ["--glossary", "terms.csv", "--source-language", "es", "--target-language", "en"]
    assert "three" in translate("-", *flags, input="uno dos").stdout


def test_doubts_are_listed_by_line_without_their_text():
    Path("a.txt").write_text("uno\n\nuno 48213 dos\n")
    done = translate("a.txt")
    assert "1 segment(s) need review:\na.txt:3: placeholders" in done.stderr
    assert "48213" not in done.stderr


def test_a_file_for_another_language_is_refused():
    done = translate(CASES / "placeholders.xlf", "--target-language", "fr")
    assert done.returncode == 2 and "is for the language 'de'" in done.stderr


@pytest.mark.parametrize("name", ["de.po", "en.json", "cues.en.srt", "placeholders.xlf"])
def test_infer_names_translate(name):
    command = [PROGRAM, "infer", "--model", NUMBERS, "--input", CASES / name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "pentad translate" in done.stderr and not done.stdout
    assert output_of(*command, "--format", "lines", "--max-length=2")


def pairs_of(*names):
    shown = output_of(PROGRAM, "data", "show", *(CASES / name for name in names))
    return [tuple(json.loads(line).values()) for line in shown.splitlines()]


def test_documents_give_training_pairs():
    assert pairs_of("cues.en.srt", "cues.de.srt") == [
        ("We have to leave before it gets dark.", "Wir müssen vor der Dunkelheit los."),
        ("Where is the car?", "Wo ist das Auto?"),
        ("Behind the house.", "Hinter dem Haus."),
    ]
    by_key = pairs_of("en.json", "de.json")
    assert len(by_key) == 6 and by_key[-1] == (
        "No results were found.",
        "Keine Ergebnisse gefunden.",
    )
    assert pairs_of("de.po") == by_key[:3]
