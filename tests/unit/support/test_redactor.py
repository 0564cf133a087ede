"""What is masked, in which forms, and what is left alone. Every secret here is made up."""

import json
import textwrap
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.support.secret_shapes import SHAPES
from gate.support.secret_variables import secret_values
from gate.support.secrets import MASK, PrivateKeyFilter, Redactor

KEY = "Zq81xW4tR7mK2pLb9Vn3cY6hJ0dS5fGa"
PASSWORD = 'Tr0ub/4dor &"é3\\x'
BODY = [b64encode(bytes(range(n, n + 48))).decode() for n in (40, 90, 140)] + ["dGFpbA=="]
PEM = ["-----BEGIN RSA PRIVATE KEY-----", *BODY, "-----END RSA PRIVATE KEY-----"]


def knowing(**variables):
    return Redactor(secret_values(variables))


def masked(redactor, text):
    """Mask the text alone, and as part of a record, where a quicker search comes first."""
    alone = redactor.text(text)
    assert redactor.data([{"error_message": text}]) == [{"error_message": alone}]
    assert json.loads(redactor.json({"output": {"id": text}}, 1)) == {"output": {"id": alone}}
    return alone


@pytest.mark.parametrize(
    "name",
    [
        *("OPENAI_API_KEY", "apikey", "GPG_PASSPHRASE", "DB_PWD", "MYSQL_PWD", "PGPASSWORD"),
        *("BASIC_AUTH", "AUTH_HEADER", "AUTHORIZATION", "SENTRY_DSN", "SESSION_COOKIE", "GH_PAT"),
        *("SLACK_WEBHOOK_URL", "USER_JWT", "STORAGE_CONNECTION_STRING", "DB_PASSWORD_PROD"),
    ],
)
def test_a_variable_named_like_a_secret_is_masked(name):
    assert masked(knowing(**{name: "Hunter2fake"}), "with Hunter2fake.") == f"with {MASK}."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/dev/agent"),
        ("OLDPWD", "/home/dev/agent"),
        ("GIT_AUTHOR_NAME", "Somebody Else Entirely"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-a1b2c3d4e5/agent.7"),
        ("MAX_TOKENS", "100000"),
        ("TOKENIZERS_PARALLELISM", "disabled"),
        ("AUTH_MODE", "password"),
        ("JIRA_PROJECT_KEY", "SUPPORT"),
        ("DOCS_URL", "https://docs.example.invalid:8443/by/me@example.invalid"),
    ],
)
def test_a_harmless_variable_is_not(name, value):
    assert masked(knowing(**{name: value}), f"in {value}") == f"in {value}"


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ("postgres://app:Hunter2fake@db/x", "Hunter2fake"),
        ("redis://:swordfish@cache", "swordfish"),
        ("amqp://app:p%40ss%2Fword@mq", "p@ss/word"),
        ("mysql://app:ab/c@d#1@db/x", "ab/c@d#1"),
        (f"https://{KEY}@errors.example.invalid/7", KEY),
        (f"https://maps.example.invalid/v1?region=eu&key={KEY}", KEY),
        ("Server=db;Uid=app;Pwd=Hunter2fake;", "Hunter2fake"),
        ('{"region": "eu", "client_secret": "Hunter2fake"}', "Hunter2fake"),
    ],
)
def test_a_secret_inside_any_variable_is_masked(value, secret):
    assert masked(knowing(TARGET=value), f"refused {secret} for app") == f"refused {MASK} for app"


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("at postgres://app:pw@db/x", f"at postgres://app:{MASK}@db/x"),
        ("at https://me:p@ss@host and me@b.c", f"at https://me:{MASK}@host and me@b.c"),
        ("Authorization: Basic YXBwOkh1bnRlcjJmYWtl", f"Authorization: Basic {MASK}"),
        (f"GET /v1?api_key={KEY}&q=1", f"GET /v1?api_key={MASK}&q=1"),
        ("host=db password=Hunter2fake", f"host=db password={MASK}"),
        ("\n".join(["got", *PEM, "back"]), f"got\n{MASK}\nback"),
        (f"sk-\x1b[1m{KEY[:9]}\x1b[0m{KEY[9:]} sent", f"{MASK} sent"),
    ],
)
def test_a_secret_that_no_variable_holds_is_known_by_its_shape(text, safe):
    assert masked(Redactor(), text) == safe


@pytest.mark.parametrize(
    "text",
    [
        "Basic troubleshooting, then Basic Internationalization",
        "http://localhost:8080/users/me@example.invalid",
        '{"url":"http://localhost:8080","to":"me@example.invalid"}',
        "sorted(rows, key=lambda_for_the_rows) and password=password",
        "\x1b[31mred\x1b[0m",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masked(knowing(API_KEY=KEY), text) == text


@pytest.mark.parametrize(
    "encode",
    [
        quote,
        quote_plus,
        lambda value: quote(value, safe=""),
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(value, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        lambda value: json.dumps(json.dumps(value)[1:-1])[1:-1],
        lambda value: repr(value)[1:-1],
        lambda value: f"{value[:5]}\x1b[0;31m{value[5:]}\x1b(B\x1b[m",
    ],
)
def test_an_encoded_secret_is_masked(encode):
    assert masked(knowing(DB_PASSWORD=PASSWORD), f"<{encode(PASSWORD)}>") == f"<{MASK}>"


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_a_secret_inside_base64_is_masked(user):
    safe = masked(knowing(API_KEY=KEY), b64encode(f"{user}{KEY}".encode()).decode())
    before, after = safe.split(MASK)
    assert len(before) <= len(user) * 4 // 3 + 1 and len(after.rstrip("=")) <= 1


def test_a_secret_that_was_cut_or_wrapped_is_masked():
    long_key = "".join(f"{KEY[at:]}{at}" for at in range(5))
    redactor = knowing(API_KEY=KEY, OTHER_TOKEN=long_key)
    assert masked(redactor, f"'{KEY[:12]}...{KEY[-11:]}'") == f"'{MASK}...{MASK}'"
    lines = textwrap.wrap(long_key, 54)
    assert [masked(redactor, f"| {line} |") for line in lines] == [f"| {MASK} |"] * 3


def test_each_line_and_key_of_a_long_value_is_masked():
    redactor = knowing(SIGNING_KEY="\\n".join(PEM), SITE_COOKIE=f"theme=dark; id={KEY}; v=2")
    assert [masked(redactor, line) for line in (BODY[1], KEY)] == [MASK, MASK]
    redactor = knowing(WALLET_SECRET="apple river stone cloud\r\nmirror candle frost wing")
    assert masked(redactor, "> mirror candle frost wing") == f"> {MASK}"


def test_a_secret_url_hides_no_other_url_of_its_host():
    hook, other = f"https://chat.example.invalid/{KEY}", "https://chat.example.invalid/help"
    assert masked(knowing(CHAT_WEBHOOK=hook), f"{hook} {other}") == f"{MASK} {other}"


def test_secrets_that_overlap_are_masked_as_one():
    assert masked(knowing(A_TOKEN="abc123def", B_TOKEN="defGHI789"), "abc123defGHI789") == MASK


def test_a_private_key_is_hidden_line_by_line_and_a_mention_hides_little():
    keys = PrivateKeyFilter()
    lines = [f"INFO {line}" for line in (*PEM, "connected")]
    assert [keys.line(line) for line in lines] == [lines[0], *[MASK] * 5, "INFO connected"]
    lines = [f"Expected {PEM[0]}", *"abcdef"]
    assert [keys.line(line) for line in lines][-2:] == ["e", "f"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("JIRA_PROJECT_KEY", "SUPPORT"),
        ("JIRA_ISSUE_KEY", "SUPPORT-101"),
        ("CACHE_KEY", "refund-policy-questions"),
        ("MODEL_KEY", "claude-3-5-sonnet-20241022"),
        ("FLAG_KEY", "newCheckoutFlowForGuests"),
        ("SECRET_NAME", "prod-db-2024"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("OPENAI_API_KEY", "not-needed"),
        ("TEST_PASSWORD", "123456"),
    ],
)
def test_a_value_that_a_name_may_hold_by_chance_changes_no_identity(name, value):
    case = dict.fromkeys(("id", "group", "file", "selector", "fingerprint"), f"{value}-1")
    case |= {"tags": [value], "scores": [{"name": value}]}
    assert knowing(**{name: value}).data([case]) == [case]


def test_a_secret_in_an_id_is_named_after_its_variable_whatever_its_value():
    for value in (KEY, "Hunter2fake", f"sk-{KEY}"):
        assert knowing(API_KEY=value).name(f"login[{value}]") == "login[[redacted API_KEY]]"
    assert knowing(MAPS_KEY=KEY).name(KEY) == "[redacted MAPS_KEY]"
    assert KEY[:8] not in knowing(API_KEY=KEY).name(f"{KEY[:20]}… 1a2b")


PIECES = [KEY, KEY[:20], KEY[::-1], f"sk-{KEY[1:]}", f"ghp_{KEY[::-1]}", quote(PASSWORD), PASSWORD]


@given(st.sets(st.lists(st.sampled_from([*PIECES, " ", "x"]), max_size=3).map("".join)))
def test_ids_stay_apart_and_can_be_restored(ids):
    redactor = knowing(API_KEY=KEY, OLD_TOKEN=KEY[::-1], DB_PASSWORD=PASSWORD)
    safe = {name: redactor.name(name) for name in ids}
    assert len(set(safe.values())) == len(ids)
    for name, shown in safe.items():
        assert not any(piece[4:20] in shown for piece in PIECES)
        assert redactor.name(shown) == shown and redactor.restored(shown) == name


@pytest.mark.parametrize("start", [*(shape.start for shape in SHAPES), "-sk-", "://a:", "key="])
def test_a_megabyte_of_false_starts_is_searched(start):
    """A search that began again at each start would take hours here."""
    text = f"{start * (2**20 // len(start))} \n{KEY}"
    assert knowing(API_KEY=KEY).text(text).endswith(f"\n{MASK}")
