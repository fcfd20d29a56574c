"""Fake secrets and ordinary memory, assembled at run time so that no file holds a token."""

import base64
import string
import uuid
from re import _constants as op

import msgspec

from tools.make_secret_clues import REPEATS

ALNUM = string.ascii_letters + string.digits
URL_SAFE, BASE64, HEX = ALNUM + "-_", ALNUM + "+/", "0123456789abcdef"
BASE32 = string.ascii_uppercase + "234567"
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvwz" for vowel in "aeiou"]

# Where a secret stands. Each `{}` takes the secret with the words that introduce it.
SETTINGS = (
    "{}",
    "Use {} for staging",
    "Here it is: {}.",
    "first line\n{}\nlast line",
    "a\t{}\r\n",
    'she wrote "{}" in the chat',
    "run it (with {}), then stop",
    "**Note** `{}`",
    "请用：{}。谢谢",
    'log: {{"out":"ok\\n{}\\n"}}',
)


def fake_secrets(random):
    """{name: (secret, the secret with the words that introduce it)}."""

    def run(alphabet, length):
        return "".join(random.choices(alphabet, k=length))

    def encoded(value):
        return base64.urlsafe_b64encode(msgspec.json.encode(value)).decode().rstrip("=")

    def password():
        return f"{word(random).title()}{random.choice('!#-_')}{word(random)}{random.randrange(10, 99)}"

    body = "\n".join(run(BASE64, 64) for _ in range(4))
    begin, end = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    alone = {
        "aws key id": "AKIA" + run(BASE32, 16),
        "anthropic": "sk-ant-api03-" + run(URL_SAFE, 93) + "AA",
        "anthropic oauth": "sk-ant-oat01-" + run(URL_SAFE, 95),
        "openai": "sk-proj-" + run(URL_SAFE, 74) + "T3BlbkFJ" + run(URL_SAFE, 73) + "A",
        "github": "ghp_" + run(ALNUM, 36),
        "github fine-grained": "github_pat_" + run(ALNUM, 22) + "_" + run(ALNUM, 59),
        "gitlab": "glpat-" + run(URL_SAFE, 20),
        "google": "AIza" + run(URL_SAFE, 35),
        "slack": f"xoxb-{run(string.digits, 12)}-{run(string.digits, 13)}-{run(ALNUM, 24)}",
        "stripe": "sk_live_" + run(ALNUM, 24),
        "hugging face": "hf_" + run(string.ascii_letters, 34),
        "npm": "npm_" + run(ALNUM, 36),
        "pypi": "pypi-AgEIcHlwaS5vcmc" + run(URL_SAFE, 120),
        "sendgrid": f"SG.{run(URL_SAFE, 22)}.{run(URL_SAFE, 43)}",
        "digitalocean": "dop_v1_" + run(HEX, 64),
        "databricks": "dapi" + run(HEX, 32),
        "groq": "gsk_" + run(ALNUM, 52),
        "shopify": "shpat_" + run(HEX, 32),
        "jwt": f"{encoded({'alg': 'HS256'})}.{encoded({'sub': run(HEX, 12)})}.{run(URL_SAFE, 43)}",
        "base64 of a token": base64.b64encode(f"token npm_{run(ALNUM, 36)}".encode()).decode(),
    }
    introduced = {
        "private key": (body, f"{begin}\n{{}}\n{end}"),
        "cut private key": (body, f"{begin}\n{{}}"),
        "slack webhook": (run(ALNUM, 24), f"https://hooks.slack.com/services/T{run(BASE32, 9)}/B{run(BASE32, 9)}/{{}}"),
        "aws secret": (run(BASE64, 40), "aws_secret_access_key = {}"),
        "aws pair": (run(BASE64, 40), f"AKIA{run(BASE32, 16)},{{}}"),
        "database url": (run(ALNUM, 14), "postgres://app:{}@db.internal/app"),
        "bearer": (run(ALNUM, 40), "Authorization: Bearer {}"),
        "api key setting": (run(HEX, 32), "ACME_API_KEY={}"),
        "api key in prose": (run(ALNUM, 32), "the API key for billing is {}"),
        "password in prose": (password(), "my password is {}"),
        "password for a thing": (password(), "the password for the staging database is {}"),
        "password setting": (word(random) + word(random), "DB_PASSWORD={}"),
        "password in json": (password(), '"password": "{}"'),
        "quoted passphrase": (" ".join(word(random) for _ in range(4)), "the passphrase is '{}'"),
    }
    return {name: (secret, secret) for name, secret in alone.items()} | {
        name: (secret, phrase.format(secret)) for name, (secret, phrase) in introduced.items()
    }


def shapeless_secrets(random):
    """Secrets that no pattern tells from ordinary text, in the form of `fake_secrets`."""
    plain, digest, identifier = word(random), random.randbytes(20).hex(), new_id(random)
    return {
        "plain word as password": (plain, f"my password is {plain}"),
        "password with no cue": (f"{plain}42!", f"log in as ana / {plain}42!"),
        "hex key with no cue": (digest, digest),
        "uuid as key": (identifier, f"API_KEY={identifier}"),
    }


def fake_match(items, random):
    """A random text that a parsed pattern matches, or nearly: anchors are ignored."""
    return "".join(_fake_item(kind, value, random) for kind, value in items)


def _fake_item(kind, value, random):
    if kind is op.SUBPATTERN:
        return fake_match(value[3], random)
    if kind is op.BRANCH:
        return fake_match(random.choice(value[1]), random)
    if kind in REPEATS:
        low, high, body = value
        count = random.choice([low, random.randint(low, min(high, low + 40)), min(high, low + 300)])
        return "".join(fake_match(body, random) for _ in range(count))
    if kind is op.LITERAL:
        return chr(value)
    if kind is op.RANGE:
        return chr(random.randint(*value))
    if kind is op.IN and value[0][0] is not op.NEGATE:
        return _fake_item(*random.choice(value), random)
    if kind is op.CATEGORY and value is not op.CATEGORY_WORD:
        return " " if value is op.CATEGORY_SPACE else random.choice(string.digits)
    return "" if kind is op.AT else random.choice(ALNUM)


def word(random):
    return "".join(random.choices(SYLLABLES, k=random.randint(2, 4)))


def new_id(random):
    return str(uuid.UUID(int=random.getrandbits(128), version=4))


def record_line(random, content=None):
    """One node as a JSON line, with ids, hashes and times around its content."""

    def words(count):
        return " ".join(word(random) for _ in range(count))

    record = {
        "content": words(random.randint(8, 120)) if content is None else content,
        "content_hash": random.randbytes(32).hex(),
        "created_at": f"2026-01-05T09:{random.randrange(60):02}:00.{random.randrange(10**6):06}+00:00",
        "id": new_id(random),
        "label": words(3),
        "project": "project-1",
        "tags": [word(random)],
        "version": random.randbytes(16).hex(),
    }
    return msgspec.json.encode(record) + b"\n"
