"""Public files of each format, translated with t5-small and judged by other people's programs."""

import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from xml.etree import ElementTree

import html5lib
import pytest
from translate.storage import po, xliff

from live import BUILD, SHARED, pentad, run

SYMFONY = "usr/share/php/Symfony/Component"
PLACEHOLDER = re.compile(r"%\(\w+\)\w|%[sd]|\{\{.*?\}\}|\{\w+\}")


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """Files of Django, Pywikibot, pysrt, webvtt-py, Symfony, Valgrind and Node.js."""
    work = tmp_path_factory.mktemp("packages")
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", work]
    run(*download, "django==5.2", "pywikibot==10.0.0")
    run(
        *download,
        "--no-binary",
        ":all:",
        "--no-build-isolation",
        "pysrt==1.1.2",
        "webvtt-py==0.5.1",
    )
    run(
        "apt-get",
        "download",
        "php-symfony-translation",
        "php-symfony-validator",
        "valgrind",
        "nodejs-doc",
        cwd=work,
    )
    for file in [*work.iterdir()]:
        if file.suffix == ".deb":
            run("dpkg", "--extract", file, work)
        else:
            with (zipfile.ZipFile if file.suffix == ".whl" else tarfile.open)(file) as archive:
                archive.extractall(work)
    schemas = work / SYMFONY / "Translation/Resources/schemas"
    for schema in schemas.glob("xliff-*.xsd"):
        schema.write_text(
            re.sub(
                r'schemaLocation="[^"]*xml\.xsd"', 'schemaLocation="xml.xsd"', schema.read_text()
            )
        )
    for page in work.glob("usr/share/doc/nodejs/api/*.md.gz"):
        run("gunzip", page)
    return work


def translated(file, tmp_path, *flags):
    output = tmp_path / f"de{file.suffix}"
    pentad(
        "translate",
        file,
        "--model",
        "google-t5/t5-small",
        "--target-language",
        "de",
        "--quantize",
        "int8",
        "--output",
        output,
        *flags,
    )
    assert output.read_bytes() != file.read_bytes()
    return output


def test_public_files_come_back_whole(public, tmp_path):
    patterns = [
        "django/**/locale/[der][enu]/*/*.po",
        "django/contrib/admin/templates/**/*.html",
        "pywikibot/**/i18n/**/*.json",
        "pysrt-*/tests/static/[bcnu][oat]?[-ai8]*.srt",
        "webvtt-*/tests/samples/[cnsuy][aeotu]*.vtt",
        f"{SYMFONY}/Validator/**/*.xlf",
        "usr/share/doc/valgrind/html/*-manual.html",
        "usr/share/doc/nodejs/api/*.md",
    ]
    for pattern in patterns:
        files = [
            file
            for file in public.glob(pattern)
            if "utf-16" not in file.name and "utf-32" not in file.name
        ]
        assert files, pattern
        for index, file in enumerate(files):
            shutil.copy(file, tmp_path / f"{index}-{file.name}")
    for book in SHARED.glob("text/gutenberg/*.txt"):
        shutil.copy(book, tmp_path)
    variables = os.environ | {"PENTAD_MORE_DOCUMENTS": str(tmp_path)}
    run(BUILD / "tests/documents_test", "--gtest_filter=*OfEveryFormat*", env=variables)


def test_msgfmt_and_translate_toolkit_take_a_catalogue(public, tmp_path):
    source = public / "django/contrib/admin/locale/en/LC_MESSAGES/django.po"
    output = translated(source, tmp_path)
    run("msgfmt", "--check", "--use-fuzzy", "--output-file", tmp_path / "de.mo", output)
    before, after = (po.pofile.parsefile(str(file)).units[1:] for file in (source, output))
    assert len(before) > 100 and any(unit.hasplural() for unit in after)
    for old, new in zip(before, after, strict=True):
        assert (new.source, new.getlocations(), new.isfuzzy()) == (
            old.source,
            old.getlocations(),
            True,
        )
        sides = (
            (new.source.strings, new.target.strings)
            if new.hasplural()
            else ([new.source], [new.target])
        )
        for text, translation in zip(*sides, strict=True):
            assert translation and sorted(PLACEHOLDER.findall(translation)) == sorted(
                PLACEHOLDER.findall(text)
            )


def test_the_schemas_and_translate_toolkit_take_xliff(public, tmp_path):
    schemas = public / SYMFONY / "Translation/Resources/schemas"
    finished = public / SYMFONY / "Validator/Resources/translations/validators.de.xlf"
    source = tmp_path / "one.xlf"
    source.write_text(re.sub(r"\s*<target.*?</target>", "", finished.read_text(), flags=re.S))
    output = translated(source, tmp_path)
    run("xmllint", "--nonet", "--noout", "--schema", schemas / "xliff-core-1.2-strict.xsd", output)
    units = xliff.xlifffile.parsefile(str(output)).units
    assert len(units) > 80
    for unit in units:
        assert unit.target and unit.isreview()
        assert sorted(PLACEHOLDER.findall(unit.target)) == sorted(PLACEHOLDER.findall(unit.source))

    # The same messages in version 2, with their placeholders as inline codes.
    def with_codes(text):
        ids = iter(range(1, 99))
        return PLACEHOLDER.sub(
            lambda found: f'<ph id="{next(ids)}" disp="{found[0]}"/>',
            text.replace("&", "&amp;").replace("<", "&lt;"),
        )

    body = "".join(
        f'<unit id="u{i}"><segment><source>{with_codes(unit.source)}</source></segment></unit>\n'
        for i, unit in enumerate(units)
    )
    source = tmp_path / "two.xliff"
    root = 'xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"'
    source.write_text(f'<{root}><file id="f">{body}</file></xliff>')
    output = translated(source, tmp_path)
    run("xmllint", "--nonet", "--noout", "--schema", schemas / "xliff-core-2.0.xsd", output)
    for segment in ElementTree.parse(output).findall(".//{*}segment"):
        ours, theirs = (sorted(code.get("id") for code in side) for side in segment)
        assert ours == theirs


def test_json_keeps_its_keys_and_placeholders(public, tmp_path):
    source = public / "pywikibot/scripts/i18n/pywikibot/en.json"
    before, after = (
        json.loads(file.read_text()) for file in (source, translated(source, tmp_path))
    )
    assert [*after] == [*before] and after.pop("@metadata") == before.pop("@metadata")
    for key, text in before.items():
        assert sorted(PLACEHOLDER.findall(after[key])) == sorted(PLACEHOLDER.findall(text))


@pytest.mark.parametrize(
    "pattern", ["pysrt-*/tests/static/utf-8.srt", "webvtt-*/tests/samples/sample.vtt"]
)
def test_ffmpeg_finds_the_same_cues(public, tmp_path, pattern):
    whole = next(public.glob(pattern))
    source = tmp_path / whole.name
    source.write_text("\n\n".join(whole.read_text().split("\n\n")[:150]) + "\n")

    def cues(file):
        text = run("ffmpeg", "-loglevel", "error", "-i", file, "-f", "srt", "-")
        return [
            (cue.split("\n")[1], re.findall(r"</?\w>", cue)) for cue in text.strip().split("\n\n")
        ]

    assert len(cues(source)) > 10 and cues(translated(source, tmp_path)) == cues(source)


def skeleton(element, has_words, is_inline):
    """Blocks in order. Within each, the inline elements in any order, as their words may move."""
    name = element.tag.split("}")[-1]
    kept = {key: value for key, value in element.attrib.items() if key not in ("alt", "title")}
    children = [
        skeleton(child, has_words, is_inline)
        for child in element
        if isinstance(child.tag, str) and not child.tag.endswith(("}text", "}softbreak"))
    ]
    inline = sorted(child for child in children if is_inline(child))
    code = "" if has_words(name) else "".join(element.itertext())
    return f"{name} {kept} {code} {inline} {[child for child in children if not is_inline(child)]}"


@pytest.mark.parametrize("page", ["path.md", "querystring.md", "punycode.md"])
def test_cmark_finds_the_same_markdown(public, tmp_path, page):
    source = public / "usr/share/doc/nodejs/api" / page

    def structure(file):
        tree = ElementTree.fromstring(run("cmark", "--to", "xml", file))
        return skeleton(
            tree,
            lambda name: "code" not in name and name != "html_inline",
            lambda text: text.startswith(("code ", "link", "emph", "strong", "html_inline")),
        )

    assert structure(translated(source, tmp_path)) == structure(source)


def test_html5lib_finds_the_same_page(public, tmp_path):
    source = public / "usr/share/doc/valgrind/html/lk-manual.html"

    def structure(file):
        tree = html5lib.parse(file.read_bytes())
        return skeleton(
            tree,
            lambda name: name not in ("code", "pre"),
            lambda text: text.startswith(("code ", "a ", "span ", "em ", "strong ")),
        )

    assert structure(translated(source, tmp_path)) == structure(source)


def test_a_term_that_the_model_would_not_choose_takes_its_sources_place(tmp_path):
    source, terms = tmp_path / "en.txt", tmp_path / "terms.tsv"
    source.write_text("Your changes are not saved until you close the window.\n")
    terms.write_text("English\tGerman\nwindow\tDialog\n")
    made = translated(source, tmp_path, "--glossary", terms).read_text()
    assert "Dialog schließen" in made and "Fenster" not in made
