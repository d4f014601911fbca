"""The server under LibreTranslate's own client, and as translators' tools use it."""

import json
import urllib.error
import urllib.request

import pytest
from libretranslatepy import LibreTranslateAPI
from serving import KEY, inferred, serving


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
