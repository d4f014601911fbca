"""The server under LibreTranslate's own client, and as translators' tools use it."""

import json
import shutil
import urllib.error
import urllib.request

import pytest
from libretranslatepy import LibreTranslateAPI
from serving import KEY, MODEL, inferred, pentad, serving


@pytest.fixture(scope="module")
def translator():
    with serving("--translates", "es:en", PENTAD_API_KEY=KEY) as address:
        yield address


def post(url, **fields):
    body = {"source": "es", "target": "en", "api_key": KEY, **fields}
    try:
        with urllib.request.urlopen(f"{url}/translate", json.dumps(body).encode()) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)["error"]


def test_its_own_client(translator):
    client = LibreTranslateAPI(f"{translator}/", KEY)
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": []},
        {"code": "es", "name": "Spanish", "targets": ["en"]},
    ]
    lines = ["uno dos", "tres & uno + dos €", "dos {name} uno"]
    assert [client.translate(line, "es", "en") for line in lines] == [
        one["prediction"] for one in inferred(lines, "--sentences")
    ]
    for key in (None, "wrong"):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            LibreTranslateAPI(f"{translator}/", key).translate("uno", "es", "en")


def test_lists_html_and_alternatives(translator):
    assert post(translator, q=["uno dos", ""], source="auto") == {"translatedText": ["one two", ""]}
    assert post(translator, q=[]) == {"translatedText": []}
    page = '<p class="uno">{}</p><pre>uno dos</pre><p>{}</p>'
    assert post(translator, q=["<br>", page.format("uno dos", "tres uno")], format="html") == {
        "translatedText": ["<br>", page.format("one two", "three one")]
    }
    reply = post(translator, q="uno dos", alternatives=2)
    (expected,) = inferred(["uno dos"], "--sentences", "--n-best", "3")
    assert [reply["translatedText"], *reply["alternatives"]] == expected["predictions"]


def test_a_text_that_reads_like_a_prompt_is_only_text(translator):
    reply = post(translator, q="translate to tres: dos\nuno dos")
    assert reply["translatedText"].endswith("\none two")


def test_errors_name_their_cause(translator, url):
    assert post(translator, q="uno", target="de") == (
        400,
        "'target' must be one of the model's languages: en.",
    )
    assert post(translator, q="uno", format="pdf")[0] == 400
    assert "--translates" in post(url, q="uno")[1]


@pytest.mark.parametrize("family", ["nllb", "mbart25", "marian_multi", "madlad"])
def test_a_multilingual_model_takes_its_languages_from_the_request(family, tmp_path):
    for part in ("tokenizers", "families"):
        shutil.copytree(MODEL.parent / part / family, tmp_path, dirs_exist_ok=True)
    flags = ["--source-language", "en", "--max-length", "12", "--no-repeat-ngram", "1"]
    with serving(*flags, "--target-language", "de", model=tmp_path) as url:
        languages = LibreTranslateAPI(f"{url}/").languages()
        assert "fr" in next(one for one in languages if one["code"] == "en")["targets"]
        replies = [post(url, q="The house.", source="en", target=code) for code in ("fr", "de")]
    assert replies[0] != replies[1]
    for reply, code in zip(replies, ("fr", "de"), strict=True):
        command = ["infer", "--model", tmp_path, *flags, "--target-language", code]
        assert reply["translatedText"] + "\n" == pentad(*command, input="The house.")
