"""S3, Google Cloud Storage and Azure, through obstore."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from obstore import exceptions
from obstore.store import from_url

from abhi.errors import WaggleError
from abhi.remote import cloud_credentials
from abhi.remote.http_client import checked_url
from abhi.remote.protocol import RemoteChangedError, Span

_LONGEST_CAUSE = 300


class Bucket:
    def __init__(self, url: str, endpoint: str) -> None:
        self._url = url
        options = cloud_credentials.store_options(url)
        config = options.setdefault("config", {})
        if endpoint := endpoint or config.get("endpoint", ""):
            config["endpoint"] = endpoint = checked_url(endpoint)
        if url.startswith("s3://"):
            config["disable_bulk_delete"] = True  # some services that are like S3 lack it
        options["retry_config"] = {"max_retries": 4, "retry_timeout": timedelta(minutes=2)}
        # The default of 30 s for a whole request is too short for a pack on a slow line.
        options["client_options"] = {"timeout": timedelta(minutes=10), "allow_http": endpoint.startswith("http:")}
        with self._explaining("open"):
            self._store = from_url(url, **options)

    def files(self, folder: str) -> dict[str, int]:
        with self._explaining("list"):
            listed = self._store.list_with_delimiter(folder or None)["objects"]
        return {entry["path"].rpartition("/")[2]: entry["size"] for entry in listed}

    def read(self, path: str, spans: Sequence[Span]) -> list[bytes]:
        starts, lengths = zip(*spans, strict=True)
        with self._explaining("read"):
            try:
                return [bytes(piece) for piece in self._store.get_ranges(path, starts=starts, lengths=lengths)]
            except FileNotFoundError as error:
                raise RemoteChangedError(f"objects keep vanishing from {self._url}", "try again") from error

    def write(self, path: str, data: bytes) -> None:
        with self._explaining("write to"):
            self._store.put(path, data, use_multipart=False)

    def delete(self, path: str) -> None:
        with self._explaining("delete from"):
            try:
                self._store.delete(path)
            except FileNotFoundError:
                return

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            cause = " ".join(str(error).partition("Debug source")[0].split())[-_LONGEST_CAUSE:]
            raise WaggleError(
                f"cannot {action} {self._url}: {cause}", "check the bucket's name, the network and your credentials"
            ) from error
