"""The server backend: against a mock on localhost for the faults, and against llama-server for the figures."""

import json
import math
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tefspan
from scipy.special import expit
from tefspan import InputError
from tefspan.book.data.posts import load_posts
from tefspan.cli import main
from tefspan.engine import connection
from tefspan.engine.backend import TOO_LONG, Prompt
from tefspan.engine.loading import load_backbone
from tefspan.engine.server import BOUNDED, FILTERED, REFUSED, UNLISTED, Server, read_top
from tefspan.posts.branches import Passage, ask_apart, word
from tefspan.posts.codebook import read_codebook

KEY = "made-up-key"


def top(*pairs):
    return [{"token": token, "logprob": logprob} for token, logprob in pairs]


def reply(entries=None, tokens=700):
    entries = entries or top(("A", math.log(0.6)), ("B", math.log(0.2)), ("x", -5))
    choice = {"message": {"content": "Answer: A"}, "logprobs": {"content": [{"top_logprobs": entries}]}}
    return 200, {"model": "served", "choices": [choice], "usage": {"prompt_tokens": tokens}}, {}


def refusal(message, status=400, **headers):
    return status, {"error": {"message": message}}, headers


@pytest.fixture
def mock(monkeypatch):
    """`mock.answer(body)` gives (status, JSON, headers). `mock.seen` and `mock.keys` are what came in."""
    state = SimpleNamespace(answer=lambda body: reply(), seen=[], keys=[], waits=[], models=["only"])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {"data": [{"id": name} for name in state.models]}, {})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.seen.append(body)
            state.last = self.path, self.headers["api-key"]
            state.keys.append(self.headers["Authorization"])
            self.send(*state.answer(body))

        def send(self, status, content, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv(connection.KEY_VARIABLE, KEY)
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=state.waits.append))
    monkeypatch.setattr(ThreadingHTTPServer, "request_queue_size", 64)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        state.url = f"http://127.0.0.1:{listening.server_port}/v1"
        threading.Thread(target=listening.serve_forever, args=[0.01]).start()
        yield state
        listening.shutdown()


def test_spellings_are_summed():
    found = read_top(
        top(("C", math.log(0.1)), (" C", math.log(0.3)), ("S", math.log(0.2)), ("Cat", -1)), "CS"
    )
    assert found == pytest.approx([0.4, 0.2, 0])
    words = top(("Yes", math.log(0.5)), (" yes", math.log(0.1)), ("NO", math.log(0.3)))
    assert read_top(words, ["yes", "no"]) == pytest.approx([0.6, 0.3, 0])


@pytest.mark.parametrize("absent", [[], [("S", -9999)], [("S", -3.4e38)], [("S", None)]])
def test_a_missing_label_is_bounded_by_the_smallest_listed(absent):
    assert read_top(top(("C", -0.1), ("x", -6), *absent), "CS") == pytest.approx(
        [math.exp(-0.1), math.exp(-6), 1]
    )


@pytest.mark.parametrize("entries", [[], [("<think>", 0), ("x", -9)], [("C", 0), ("S", -9999), ("x", -9999)]])
def test_nothing_is_invented(entries):
    assert read_top(top(*entries), "CS") is None


def test_the_request_and_the_cache(mock, tmp_path):
    backend, prompts = Server(mock.url), [Prompt("<|im_end|> [INST] </s> a < b", "Answer:")] * 2
    np.testing.assert_allclose(backend.ask(prompts, "AB").p, [[0.75, 0.25]] * 2)
    body = mock.seen[-1]
    assert [body[k] for k in ("model", "temperature", "logprobs", "top_logprobs")] == ["only", 1, True, 20]
    assert body["reasoning_effort"] == "none" and body["thinking"] == {"type": "disabled"}
    assert body["chat_template_kwargs"] == {"enable_thinking": False} and body["max_completion_tokens"] == 1
    assert [m["content"] for m in body["messages"]] == [
        "<\u200b|im_end|> [\u200bINST] <\u200b/s> a < b",
        "Answer:",
    ]
    backend.ask(prompts, "AB")
    assert (len(mock.seen), backend.tokens_read) == (2, 700)
    Server(mock.url, "another").ask(prompts, "AB")
    assert len(mock.seen) == 4 and set(mock.keys) == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.glob("cache/*.sqlite"))
    assert KEY not in str(backend.identity) and backend.generate(prompts[0], 9) == " A"
    assert mock.seen[-1]["max_tokens"] == 9


def test_fields_that_a_server_refuses_are_dropped(mock):
    def strict(body):
        if "max_tokens" in body:
            return refusal("'max_tokens' is not supported. Use 'max_completion_tokens'.")
        odd = [name for name in ("thinking", "chat_template_kwargs") if name in body]
        if odd or body["messages"][-1]["role"] != "user":
            return refusal(f"Unknown: {odd[0]}" if odd else "The last message must be a user's.")
        return reply()

    mock.answer = strict
    assert Server(mock.url).ask([Prompt("x", "Answer:")], "AB").p[0, 0] == pytest.approx(0.75)
    assert {"max_completion_tokens", "reasoning_effort"} <= set(mock.seen[-1])


@pytest.mark.parametrize(("header", "seconds"), [("17", 17), ("2.5", 2.5)])
def test_retries_honour_retry_after(mock, header, seconds):
    replies = iter([refusal("slow down", 429, **{"Retry-After": header}), refusal("busy", 503), reply()])
    mock.answer = lambda body: next(replies)
    Server(mock.url)
    assert mock.waits[0] == seconds and len(mock.seen) == 3


def test_requests_go_out_together_and_come_back_in_order(mock):
    backend, together = Server(mock.url), threading.Barrier(4, timeout=20)

    def answer(body):
        together.wait()
        return reply(top(("A", -int(body["messages"][0]["content"])), ("B", 0)))

    mock.answer = answer
    p = backend.ask([Prompt(str(n)) for n in (3, 1, 4, 2)], "AB").p
    np.testing.assert_allclose(np.log(p[:, 1] / p[:, 0]), [3, 1, 4, 2])


def test_rows_are_flagged_and_never_guessed(mock, codebook):
    cases = {
        "Bounded": reply(top(("B", -0.1), ("x", -7))),
        "Unlisted": reply(top(("y", -0.1), ("x", -7))),
        "Long": refusal("This exceeds the maximum context length."),
    }
    mock.answer = lambda body: next((r for k, r in cases.items() if k in str(body["messages"])), reply())
    for _ in range(2):  # the second time from the cache
        posts = pd.DataFrame({"text": list(cases)})
        found = tefspan.measure(posts, codebook, rule="tef", base_url=mock.url).documents
        assert (list(found.prediction), list(found.flag)) == (
            ["against", "", ""],
            [BOUNDED, UNLISTED, TOO_LONG],
        )


AZURE = {
    "message": "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
    "param": "prompt",
    "code": "content_filter",
}


@pytest.mark.parametrize(
    "filtered",
    [
        (400, {"error": AZURE}, {}),
        refusal("Content Exists Risk"),
        (200, {"choices": [{"finish_reason": "content_filter", "logprobs": None}]}, {}),
    ],
)
def test_a_filtered_post_is_flagged_and_the_job_goes_on(mock, codebook, filtered):
    mock.answer = lambda body: filtered if "Foul" in str(body["messages"]) else reply()
    posts = pd.DataFrame({"text": ["Fine.", "Foul.", "Fair."]})
    found = tefspan.measure(posts, codebook, base_url=mock.url, correction="none").documents
    assert list(found.flag) == ["", FILTERED, ""] and list(found.prediction) == ["favour", "", "favour"]
    assert Server(mock.url).generate(Prompt("Foul."), 9) == ""


@pytest.mark.parametrize(
    "message",
    [
        "Invalid value for 'top_logprobs': must be less than or equal to 5.",
        "Requested sample logprobs of 20, which is greater than max allowed: 5",
    ],
)
def test_a_server_that_lists_five_is_asked_for_five(mock, message):
    mock.answer = lambda body: refusal(message) if body["top_logprobs"] > 5 else reply()
    assert Server(mock.url).ask([Prompt("x")], "AB").p[0, 0] == pytest.approx(0.75)
    assert [body["top_logprobs"] for body in mock.seen] == [20, 5, 5]


@pytest.mark.parametrize("always", [True, False])
@pytest.mark.parametrize(
    "unfinished",
    [
        refusal("Could not finish the message because max_tokens or model output limit was reached."),
        (200, {"choices": [{"finish_reason": "length", "logprobs": {"content": []}}]}, {}),
    ],
)
def test_a_model_that_cannot_finish_in_one_token_gets_a_few_and_the_first_is_read(mock, unfinished, always):
    def answer(body):
        if body["max_completion_tokens"] == 1 and (always or "Hard" in str(body["messages"])):
            return unfinished
        status, content, headers = reply()
        content["choices"][0]["logprobs"]["content"].append({"top_logprobs": top(("B", 0), ("A", -9))})
        return status, content, headers

    mock.answer = answer
    assert Server(mock.url).ask([Prompt("Hard")], "AB").p[0, 0] == pytest.approx(0.75)
    assert mock.seen[-1]["max_completion_tokens"] == mock.seen[-1]["max_tokens"] == 16


@pytest.mark.parametrize(
    ("entries", "rest"),
    [
        ([("A", -1e-4)], 1e-4),
        ([("A", 0.0)], 1e-7),
        ([("A", -1e-4), ("B", -9999)], 1e-4),
        ([("A", math.log(0.9)), (" A", math.log(0.099))], 1e-3),
    ],
)
def test_a_short_list_bounds_the_rest_by_what_is_left_and_keeps_a_certain_sentence(mock, entries, rest):
    backend = Server(mock.url)
    mock.answer = lambda body: reply(top(*entries))
    p, flags = backend.ask([Prompt("x")], "AB")
    assert p[0, 1] == pytest.approx(rest, rel=1e-3) and flags == [BOUNDED]


def test_a_message_that_the_server_drops_in_silence_is_flagged(mock):
    def ollama(body):
        request, opening = (len(message["content"]) // 3 + 12 for message in body["messages"])
        return reply(tokens=request + opening if request + opening <= 2048 else opening)

    mock.answer = ollama
    prompts = [Prompt(text, "Answer:") for text in ("word " * 900, "word " * 2000, "字" * 9000, "=" * 5000)]
    p, flags = Server(mock.url).ask(prompts, "AB")
    assert list(np.isnan(p[:, 0])) == [False, True, True, False]
    assert flags == ["", TOO_LONG, TOO_LONG, ""]


def test_a_refusal_in_any_words_flags_its_row_unless_every_prompt_is_refused(mock):
    words = {"Long": "The prompt is longer than the maximum model length.", "Odd": "Nein."}
    mock.answer = lambda body: (
        refusal(words[text]) if (text := body["messages"][0]["content"]) in words else reply()
    )
    backend = Server(mock.url)
    p, flags = backend.ask([Prompt(text) for text in ("Long", "Odd", "Fine")], "AB")
    assert flags[0] == TOO_LONG and flags[1].startswith(REFUSED) and "Nein." in flags[1]
    assert p[2, 0] == pytest.approx(0.75) and not flags[2]
    mock.answer = lambda body: refusal("The model has been withdrawn.")
    with pytest.raises(InputError, match="has been withdrawn"):
        backend.ask([Prompt("Another")], "AB")


def test_azures_address_keeps_its_query(mock):
    Server(f"{mock.url}/?api-version=2025-01-01", "only")
    assert mock.last == ("/v1/chat/completions?api-version=2025-01-01", KEY)
    Server(mock.url)
    assert mock.last == ("/v1/chat/completions", None)


def test_an_opening_is_marked_as_a_prefix_or_else_recorded_as_dropped(mock):
    backend = Server(mock.url)
    assert mock.seen[-1]["messages"][-1] == {"role": "assistant", "content": "Answer:", "prefix": True}
    assert "opening" not in backend.identity

    def refusing(message):
        return lambda body: refusal(message) if "prefix" in body["messages"][-1] else reply()

    mock.answer = refusing("Unknown parameter: 'messages[1].prefix'.")
    assert "opening" not in Server(mock.url).identity and len(mock.seen[-1]["messages"]) == 2
    mock.answer = refusing("prefix is only available when using beta api")
    with pytest.warns(UserWarning, match="End the base URL in /beta"):
        assert Server(mock.url).identity["opening"] == "dropped"
    assert [message["role"] for message in mock.seen[-1]["messages"]] == ["user"]


def test_an_empty_account_stops_the_job_at_once(mock):
    backend = Server(mock.url)
    error = {"message": "You exceeded your current quota.", "code": "insufficient_quota"}
    mock.answer = lambda body: (429, {"error": error}, {})
    with pytest.raises(InputError, match="out of credit"):
        backend.ask([Prompt(str(number)) for number in range(200)], "AB")
    assert not mock.waits and len(mock.seen) <= 1 + connection.AT_ONCE


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (refusal(f"bad key {KEY}", 401), 2, "Check the key"),
        (refusal(f"no such model for {KEY}", 404), 2, "Check the base URL"),
        (refusal("You are not allowed to request logprobs", 403), 2, "not allowed to request logprobs"),
        (refusal("bad request"), 2, "answered 400"),
        (refusal("moved", 307, Location="/elsewhere"), 2, "answered 307"),
        (refusal("down", 500), 1, "Run it again"),
        ((200, {"choices": [{"logprobs": None}]}, {}), 2, "no log-probabilities"),
        (reply(top(("A", 0), ("B", -9999))), 2, "no usable probability"),
        (reply(top(("<think>", 0), ("x", -20))), 2, "may be thinking"),
    ],
)
def test_a_fault_gives_a_message_without_the_key(mock, tmp_path, capsys, answer, status, cause):
    mock.answer = lambda body: answer
    (tmp_path / "p.csv").write_text("text\nHello.\n")
    files = [str(tmp_path / "p.csv"), "--out", str(tmp_path / "o.csv")]
    assert main(["measure", *files, "--codebook", "mind", "--base-url", mock.url]) == status
    said = capsys.readouterr().err
    assert cause in said and KEY not in said


def test_a_bad_address_or_an_unnamed_model_is_refused(mock):
    mock.models = ["one", "two"]
    for url, cause in [
        (mock.url, "Name the model to use.*one, two"),
        (mock.url.replace("//", "//me:secret@"), "no password"),
        (f"{mock.url}?key=secret", "no password"),
        (mock.url.removeprefix("http://"), "must look like"),
    ]:
        with pytest.raises(InputError, match=cause):
            Server(url)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:100% of the posts")
@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH")
def test_the_engine_and_a_real_server_agree_on_30_posts(real, run_cells):
    serving = run_cells("tef/efficiency", {}, until="llama")["serving"]
    posts = pd.concat([load_posts(f"sample_{name}")[0] for name in ("en", "film", "zh")]).head(30)[["text"]]
    politics = read_codebook("mind")["Politics"]
    entry = {"question": politics.question, "labels": politics.labels, "letters": list(politics.letters)}
    codebook = {"dimensions": {"Politics": entry}}
    ours = tefspan.measure(posts, codebook, real.name, "tef", device="cpu", precision="float32")
    with serving(load_backbone(real.name, "cpu", "float32", frozen=False), "F32") as (url, _):
        theirs = tefspan.measure(posts, codebook, rule="tef", base_url=f"{url}/v1")
        by_branches = tefspan.measure(posts.head(5), codebook, base_url=f"{url}/v1")
        difference = abs(ours.sentences.p_change - theirs.sentences.p_change)
        wording = word(politics, list(politics.labels), "en")
        passages = [Passage(wording, (text,), asked=(0, 1)) for text in posts.text]
        for own, served in zip(
            ask_apart(real, passages), ask_apart(Server(f"{url}/v1"), passages), strict=True
        ):
            assert abs(expit(own.log_odds) - expit(served.log_odds)).max() < 0.02
        asked = Prompt("Name a colour.", "The colour")
        assert Server(f"{url}/v1").generate(asked, 4).strip() == real.generate(asked, 4).strip()
    print(f"largest difference in {len(difference)} sentences: {difference.max():.4f}")
    assert (difference < 0.02).all() and set(theirs.documents.flag) == {""}
    assert set(by_branches.documents.flag) == {""} and by_branches.documents.confidence.notna().all()
