"""The server under OpenAI's and Prometheus's own clients."""

import json
import math
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from prometheus_client.parser import text_string_to_metric_families
from serving import KEY, MARKUP, inferred

# The client marks the completions API so.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")


@pytest.fixture
def client(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) as made:
        yield made


def test_openai_client(client):
    assert [model.id for model in client.models.list()] == [MARKUP]
    assert client.models.retrieve(MARKUP).owned_by == "pentad"
    reply = client.completions.create(model=MARKUP, prompt=["uno dos", "", "tres uno"])
    assert [choice.text for choice in reply.choices] == ["one two", "", "three one"]
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens
    openai.types.Completion.model_validate(reply.to_dict())


@pytest.mark.parametrize(
    "fields", [{}, {"temperature": 0, "stop": ["two"]}, {"temperature": 9, "seed": 3, "n": 3}]
)
def test_openai_client_streams(client, fields):
    request = {"model": MARKUP, "prompt": "uno dos", "max_tokens": 60, **fields}
    whole = client.completions.create(**request)
    *chunks, last = client.completions.create(
        **request, stream=True, stream_options={"include_usage": True}
    )
    for choice in whole.choices:
        pieces = [chunk.choices[0] for chunk in chunks if chunk.choices[0].index == choice.index]
        assert "".join(piece.text for piece in pieces) == choice.text
        assert pieces[-1].finish_reason == choice.finish_reason
    assert last.usage == whole.usage


def test_openai_client_gets_its_own_errors(client):
    with pytest.raises(openai.BadRequestError) as refusal:
        client.completions.create(model=MARKUP, prompt="uno", suffix="x")
    assert (refusal.value.code, refusal.value.param) == ("unsupported_parameter", "suffix")
    with pytest.raises(openai.NotFoundError):
        client.completions.create(model="other", prompt="uno")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.APIStatusError) as refusal:
        client.completions.create(model=MARKUP, prompt="x" * 2_000_000)
    assert refusal.value.status_code == 413


def test_32_clients_get_what_infer_gives(client):
    words = ["uno", "dos", "tres", "€"]
    lines = [f"{a} {b} {c}" for a in words for b in words for c in words]
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda line: client.completions.create(model=MARKUP, prompt=line), lines)
    assert [reply.choices[0].text for reply in replies] == [
        one["prediction"] for one in inferred(lines)
    ]


CHATS = [
    [{"role": "user", "content": "uno dos"}],
    [
        {"role": "developer", "content": "tres"},
        {
            "role": "user",
            "content": [{"type": "text", "text": "uno"}, {"type": "text", "text": "dos"}],
        },
    ],
    [
        {"role": "user", "content": "uno"},
        {"role": "assistant", "content": "dos"},
        {"role": "user", "content": "tres"},
    ],
]


def test_a_chat_gets_what_infer_gives_for_the_same_chat_in_a_file(client, tmp_path):
    file = tmp_path / "chats.jsonl"
    file.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in CHATS))
    for chat, expected in zip(CHATS, inferred([], "--input", file), strict=True):
        reply = client.chat.completions.create(model=MARKUP, messages=chat)
        openai.types.chat.ChatCompletion.model_validate(reply.to_dict())
        assert reply.choices[0].message.content == expected["prediction"]


@pytest.mark.parametrize("fields", [{}, {"temperature": 9, "seed": 3, "n": 3, "stop": "e"}])
def test_the_clients_own_helper_joins_a_chats_stream(client, fields):
    request = {"model": MARKUP, "messages": CHATS[1], "logprobs": True, "top_logprobs": 2, **fields}
    whole = client.chat.completions.create(**request)
    with client.chat.completions.stream(**request) as stream:
        stream.until_done()
        joined = stream.current_completion_snapshot
    for one, other in zip(whole.choices, joined.choices, strict=True):
        assert (one.message.role, one.message.content) == (
            other.message.role,
            other.message.content,
        )
        assert one.logprobs.content == other.logprobs.content


def test_logprobs_add_up_to_infers_score(client):
    (expected,) = inferred(["uno dos"], "--beam", "1", "--length-penalty", "0")
    request = {"model": MARKUP, "temperature": 0}
    chat = client.chat.completions.create(
        **request, messages=CHATS[0], logprobs=True, top_logprobs=20
    )
    tokens = chat.choices[0].logprobs.content
    assert "".join(token.token for token in tokens) == expected["prediction"] + "</s>"
    assert sum(token.logprob for token in tokens) == pytest.approx(expected["score"], abs=1e-5)
    for token in tokens:
        assert (
            token.top_logprobs[0].logprob == token.logprob
            and bytes(token.bytes).decode() == token.token
        )
        assert 0.5 < sum(math.exp(other.logprob) for other in token.top_logprobs) <= 1.0001
    plain = client.completions.create(**request, prompt="uno dos", logprobs=0).choices[0].logprobs
    assert plain.token_logprobs == [token.logprob for token in tokens]


def test_prometheus_reads_the_metrics(url, client):
    client.completions.create(model=MARKUP, prompt="uno")
    request = urllib.request.Request(f"{url}/metrics", headers={"Authorization": f"Bearer {KEY}"})
    with urllib.request.urlopen(request) as response:
        families = {f.name: f for f in text_string_to_metric_families(response.read().decode())}
    assert families["pentad_generated_tokens"].samples[0].value > 0
    assert families["pentad_request_seconds"].type == "histogram"
    assert all(family.type != "unknown" for family in families.values())
