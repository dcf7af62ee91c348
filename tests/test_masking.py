import json

import pytest

from runlens.model.masking import mask_text, mask_value, may_hold_secret
from runlens.model.masking.hints import HINTS
from runlens.model.signatures import error_signature

X = "FAKEsecret01"
LONG = X * 3
COMMIT = "3f2a9c1d" * 5

SECRET_KEYS = """password api_key access_token apiKey HF_TOKEN AWS_SECRET_ACCESS_KEY wandb.key
wandb/key logger.wandb.init.key db.pass DB_PASS PGPASSWORD image_api_token text_hub_token token
HF_TOKEN_WRITE OPENAI_API_KEY_2 credentials.user X-Api-Key Cookie tokens.github auth pass apikey
secret_key_base client_secret github_pat my_token""".split()  # noqa: SIM905

SECRET_VALUES = [
    {"wandb": {"key": X}},
    {"db": {"pass": X}},
    {"api_keys": {"first": [X]}},
    {"env": [{"name": "HF_TOKEN", "value": X}]},
    {"env": [{"name": "HF_TOKEN", "val": X}]},
    {"error": f"invalid token '{LONG}'"},
    {"env.0.name": "HF_TOKEN", "env.0.value": X},
    {"env": [f"HF_TOKEN={X}"]},
    {"headers": [["X-Api-Key", X]]},
    {"argv": ["train.py", "--api-key", X]},
    {"argv": ["docker", "login", "-u", "me", "-p", X]},
    {"auth": ["me", X]},
    {"partner_key": LONG},
    {f"https://{X}@example.org": 1},
    {"block": "Fields", "items": [("API key", X)]},
    {"block": "Table", "columns": ["user", "password"], "rows": [["me", X]]},
    {"block": "Table", "columns": ["key", "a", "b"], "rows": [["wandb.key", X, X]]},
]

MASKED_TEXTS = [
    "pg://me:<>@host/db",
    "https://<>@example.org/lab.git",
    "redis://:<>@host:6379",
    "https://<>:***@example.org",
    "//me:<>@host/share",
    "proxy=me:<>@proxy.example.org",
    "found undefined alias '<>'",
    "the alias *<> is undefined or contains itself",
    "https:\\/\\/me:<>@example.org\\/a",
    "jdbc:oracle:thin:me/<>@host:1521:db",
    "[(b'authorization', b'Basic <>')]",
    "sent Authorization Basic <> twice",
    "Incorrect API key provided: <>",
    "me:<>@tcp(host:3306)/db",
    "https%3A%2F%2F<>%40example.org",
    "http://host/?api_key=<>&n=1",
    "https://example.org/a?sv=1&sig=<>&X-Amz-Signature=<>",
    "https://hooks.slack.com/services/<>",
    "host=db password=<> user=me",
    "Server=db;Pwd=<>;Uid=me",
    "Bearer <>",
    "curl -H 'Authorization: Basic <>' -u me:<> example.org",
    "{'Authorization': 'Token <>', 'Accept': 'all'}",
    "Cookie: <>\nHost: example.org",
    "X-Api-Key: <>",
    "/runs/https:/<>@example.org/x",
    "the password is <> and the API key '<>'",
    "secret_key: |\n  <>\nseed: 1",
    "api_keys:\n- <>\nseed: 1",
    "train.py --hub_token <> --lr 0.1",
    'train.py --password "<>" --wandb.key=<>',
    "Command '['train.py', '--api-key', '<>']' returned 1",
    "Namespace(hub_token='<>', lr=1)",
    "lr=0.1,+wandb.key=<>,seed=1",
    "refused with password: <>",
    "bad API key: <>",
    "{'wandb': {'project': 'p', 'key': '<>'}, 'key': 'loss'}",
    '{\\"api_key\\": \\"<>\\"}',
    "wandb:\n  project: p\n  key: <>\nsort:\n  key: val_loss",
    "- name: HF_TOKEN\n  value: <>",
    "os.environ['HF_TOKEN'] = '<>'",
    "[('api_key', '<>')]",
    "wandb login --relogin <>",
    "sshpass -p <> ssh host",
    "mysql -u me -p<> db",
    "${oc.env:DB_PASSWORD,<>}",
    "-----BEGIN RSA PRIVATE KEY-----<>-----END RSA PRIVATE KEY-----",
]

INNOCENT = {
    "loss_token": 0.5,
    "drop_token": [0.1, "0.2", 1e-05, "random"],
    "loss": {"token": 0.5, "secret": 0.25},
    "n_token": 10_000_000,
    "token": {"type": "bpe"},
    "pad_token": "<pad>",
    "eos_token": "<|endoftext|>",
    "middle_token": "▁<MID>",
    "mask_token": {"content": "[MASK]"},
    "hub_token": "<HUB_TOKEN>",
    "use_auth_token": True,
    "max_tokens": 5,
    "tokenizer": "bert-base-uncased",
    "features": ["token", "lemma"],
    "sort_key": "length",
    "cache_key": COMMIT,
    "key": "loss",
    "wandb": {"project": "p", "metric_key": "val/loss"},
    "pass": 2,
    "forward_pass": "fused_v2",
    "author": "me",
    "api_key": "${oc.env:API_KEY}",
    "password": "",
    "PWD": "/home/me",
    "env": [{"name": "SEED", "value": 1}],
    "argv": ["--use_auth_token", "--lr", "0.1", "-p", "8080", "--drop_token", 0.1],
    "texts": [
        COMMIT,
        "http://host:80/a@b",
        "ssh://git@example.org/lab.git@main",
        "git@example.org:lab/code.git",
        "image:v1@sha256:0123",
        "sk-learn-random-forest-baseline",
        "hf_hub_download",
        "owner:first.last@example.org",
        "r8_alpha16_dropout_small_model",
        "xai-saliency-maps-baseline-v2",
        "unexpected token 'utf8mb4'",
        "drop_token=0.1,max_tokens=5,pad_token=<pad>,token=${oc.env:X}",
        "train.py --token $HF_TOKEN --use_auth_token --sort_key length -p 80",
        "KeyError: 'api_key'",
        "invalid token: expired",
        "lib/secrets.py:12: in load",
        "password authentication failed",
    ],
}


@pytest.mark.parametrize("key", SECRET_KEYS)
def test_a_secret_key_hides_its_value_wherever_it_is_written(key):
    assert may_hold_secret(key)
    assert mask_value({key: X}) == {key: "***"}
    for form in ("{}={}", "run --{} {}", '{{"{}": "{}"}}'):
        assert mask_text(form.format(key, X)) == form.format(key, "***")


@pytest.mark.parametrize("value", SECRET_VALUES, ids=str)
def test_secrets_in_nested_values(value):
    assert may_hold_secret(json.dumps(value))
    masked = mask_value(value)
    assert X not in json.dumps(masked)
    assert mask_value(masked) == masked


@pytest.mark.parametrize("form", MASKED_TEXTS)
def test_only_the_secret_leaves_a_text(form):
    masked = form.replace("<>", "***")
    assert mask_text(form.replace("<>", X)) == masked
    assert mask_text(masked) == masked


@pytest.mark.parametrize("password", ["p@ss", "1/b", "a#b?c", "a%40b", "a:b", "a@b/c", "it's,1;&"])
@pytest.mark.parametrize("form", ["pg://me:{}@host/db", "x --password {} y", "password={} y"])
def test_passwords_with_odd_characters(form, password):
    password += "z"
    assert mask_text(form.format(password)) == form.format("***")


@pytest.mark.parametrize(
    "token",
    [prefix + LONG for prefix in ("hf_", "sk-", "sk-ant-api03-", "ghp_", "github_pat_", "glpat-")]
    + [
        prefix + LONG
        for prefix in ("xoxb-1-", "gsk_", "sk_live_", "AIza", "wandb_v1_", f"eyJ{X}.eyJ{X}.")
    ]
    + [prefix + LONG for prefix in ("r8_", "xai-", "dapi", "hvs.", "GOCSPX-", f"SG.{LONG}.")]
    + ["AKIA" + "FAKE" * 4],
)
def test_well_known_tokens_under_any_name(token):
    assert mask_value({"note": f"use {token} here"}) == {"note": "use *** here"}


def test_an_escaped_space_is_part_of_an_argument():
    assert mask_text(r"x --password two\ words y") == "x --password *** y"


def test_a_number_under_a_password_is_masked():
    value = {"password": 1234, "db": {"pass": 1.5}, "credentials": {"id": 1, "on": True, "x": None}}
    assert mask_value(value) == {
        "password": "***",
        "db": {"pass": "***"},
        "credentials": {"id": "***", "on": True, "x": None},
    }


@pytest.mark.parametrize("key", INNOCENT)
def test_what_cannot_be_a_secret_stays(key):
    assert mask_value({key: INNOCENT[key]}) == {key: INNOCENT[key]}


@pytest.mark.parametrize(
    "piece",
    ["a", "://", "-eyJ", "sk-", "token=[", "1"]
    + [pytest.param(each, marks=pytest.mark.full) for each in (" ", "\n", "://a:", "a:", "x_key=")],
)
def test_hostile_text_takes_linear_time(piece):
    """In quadratic time, a megabyte would not finish."""
    text = "key @ PRIVATE KEY " + piece * (1_000_000 // len(piece))
    assert mask_text(f"password={X} {text}").startswith("password=*** key @")


def test_deep_nesting_with_long_keys():
    value = {f"{at}.password": X for at in range(2000)}
    for _ in range(100):
        value = {"key." * 2500: value}
    assert X not in json.dumps(mask_value(value))


def test_error_signature():
    message = "no /data/7/x.csv after 1.5e3 tries at 0x7f\nmore"
    assert error_signature("OSError", message) == "OSError: no <path> after <n> tries at <n>"
    assert error_signature(None, None) is None


@pytest.mark.parametrize("pieces", [0, 30, 1000])
def test_every_hint_is_found_in_a_text_of_any_length_however_often_it_is_seen(pieces):
    plain = '"depth":12,' * pieces
    for hint in HINTS * 2:
        assert not may_hold_secret(plain)
        assert may_hold_secret(f"{plain}x{hint.upper()}x,1")
