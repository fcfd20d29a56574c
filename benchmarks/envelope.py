"""What encryption costs in time and size, beside one SHA-256 of the same bytes: python -m benchmarks.envelope"""

import hashlib
import io
import os
import timeit
from pathlib import Path

from abhi.crypto.audience import new_audience
from abhi.crypto.credentials import Credentials
from abhi.crypto.envelope import open_sealed, sealing
from abhi.crypto.identity import new_identity
from abhi.crypto.objects import open_object, seal_object

PIECE, PIECES = os.urandom(100_000), 950
PHRASE = "tide pool"


def seal(target, audience):
    with sealing(target, audience) as stream:
        for _ in range(PIECES):
            stream.write(PIECE)


def best(action, number=1):
    return min(timeit.repeat(action, number=number, repeat=5)) / number


def main():
    identity, sealed = new_identity(), io.BytesIO()
    audience = new_audience(PHRASE, [identity.public])
    seal(sealed, audience)
    data, size = sealed.getvalue(), len(PIECE) * PIECES
    print(f"{size / 1e6:.0f} MB grows by {len(data) / size - 1:.3%}")
    hashing = best(lambda: hashlib.sha256(data))
    with Path(os.devnull).open("wb") as nowhere:
        actions = {
            "seal to a passphrase": lambda: seal(nowhere, new_audience(PHRASE)),
            "seal to a recipient": lambda: seal(nowhere, new_audience(recipients=[identity.public])),
            "open with the passphrase": lambda: open_sealed(io.BytesIO(data), Credentials(PHRASE)),
            "open with an identity": lambda: open_sealed(io.BytesIO(data), Credentials(identities=(identity,))),
        }
        for title, action in actions.items():
            seconds = best(action)
            print(f"{title}: {seconds:.3f} s, {seconds / hashing:.1f} times SHA-256")
    key = audience.file_key
    seconds = best(lambda: open_object(key, seal_object(key, PIECE[:4096], "name"), "name"), 1000)
    print(f"seal and open an object of 4 KiB: {seconds * 1e6:.0f} us")


if __name__ == "__main__":
    main()
