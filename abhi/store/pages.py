"""Reading rows straight from the pages of a damaged SQLite file, as https://sqlite.org/fileformat2.html lays them out.

SQLite gives up on a table whose root page is gone, although the rows are in other pages.
"""

import struct
from collections.abc import Callable, Iterator
from mmap import mmap
from typing import Any, NamedTuple

Row = list[Any]

MAGIC = b"SQLite format 3\0"
_USUAL_PAGE_SIZE, _FILE_HEADER = 4096, 100
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT, _FIRST_BLOB = 7, 12
_LOG_HEADER, _FRAME_HEADER = 32, 24
_UNREADABLE = (ValueError, IndexError, struct.error)


class PageCell(NamedTuple):
    rowid: int | None  # None in a table without rowids
    values: Row


class _Tree(NamedTuple):
    pages: list[int]
    whole: bool


class PageReader:
    """Reads the rows of a SQLite file without SQLite.

    `log` is the file's write-ahead log, if it has one. `damaged` names the tables that were not read whole.
    """

    def __init__(self, data: bytes | mmap, log: bytes = b"") -> None:
        self._data = data
        stated = int.from_bytes(data[16:18]) if data[: len(MAGIC)] == MAGIC else 0
        self._size = 65536 if stated == 1 else stated if stated >= 512 and stated.bit_count() == 1 else _USUAL_PAGE_SIZE
        self._logged = _committed_pages(log, self._size)
        self._unreached = {*range(1, len(data) // self._size + 1), *self._logged}
        self._pass_over_free_pages()
        self.damaged: set[str] = set()
        self._trees = {"sqlite_schema": self._walk(1)}
        for _, (_, name, _, root, _) in list(self.cells("sqlite_schema", _is_schema_row)):
            if root and name not in self._trees:
                self._trees[name] = self._walk(root)

    def cells(self, table: str, fits: Callable[[PageCell], bool]) -> Iterator[PageCell]:
        """Yield the table's rows that pass `fits`. If it is damaged, also those in pages that nothing points to."""
        tree = self._trees.get(table) or _Tree([], whole="sqlite_schema" not in self.damaged)
        for number in tree.pages:
            for cell in self._cells_of(number):
                if cell and fits(cell):
                    yield cell
                else:
                    self.damaged.add(table)
        if not tree.whole:
            self.damaged.add(table)
            orphans = (cell for number in sorted(self._unreached) for cell in self._cells_of(number))
            yield from (cell for cell in orphans if cell and fits(cell))

    def _page(self, number: int) -> bytes:
        page = self._logged.get(number) or self._data[(number - 1) * self._size : number * self._size]
        if number < 1 or len(page) != self._size:
            raise ValueError("there is no such page")
        return page

    def _pass_over_free_pages(self) -> None:
        """Exclude the free pages from the search, since they may still hold deleted rows."""
        try:
            first = self._page(1)
            trunk = int.from_bytes(first[32:36]) if first.startswith(MAGIC) else 0
            while trunk in self._unreached:
                page = self._page(trunk)
                following, count = struct.unpack_from(">II", page)
                self._unreached -= {trunk, *struct.unpack_from(f">{min(count, self._size)}I", page, 8)}
                trunk = following
        except _UNREADABLE:
            return

    def _layout(self, number: int) -> tuple[bytes, int, tuple[int, ...], list[int]]:
        """A b-tree page with its type, the offsets of its cells, and its children."""
        page, start = self._page(number), _FILE_HEADER if number == 1 else 0
        type, _, count = struct.unpack_from(">BHH", page, start)
        if type in (_INDEX_LEAF, _TABLE_LEAF):
            return page, type, struct.unpack_from(f">{count}H", page, start + 8), []
        if type not in (_INDEX_INTERIOR, _TABLE_INTERIOR):
            raise ValueError("it is no b-tree page")
        offsets = struct.unpack_from(f">{count}H", page, start + 12)
        return page, type, offsets, [int.from_bytes(page[at : at + 4]) for at in (*offsets, start + 8)]

    def _walk(self, root: int) -> _Tree:
        pages, waiting, whole = [], [root], True
        while waiting:
            number = waiting.pop()
            try:
                self._unreached.remove(number)
                waiting += reversed(self._layout(number)[3])
                pages.append(number)
            except (KeyError, *_UNREADABLE):
                whole = False
        return _Tree(pages, whole)

    def _cells_of(self, number: int) -> Iterator[PageCell | None]:
        """None stands for a cell that cannot be read."""
        try:
            page, type, offsets, _ = self._layout(number)
        except _UNREADABLE:
            return
        for offset in () if type == _TABLE_INTERIOR else offsets:
            try:
                yield self._cell(page, type, offset + 4 if type == _INDEX_INTERIOR else offset)
            except _UNREADABLE:
                yield None

    def _cell(self, page: bytes, type: int, at: int) -> PageCell:
        size, at = _varint(page, at)
        rowid, at = _varint(page, at) if type == _TABLE_LEAF else (None, at)
        most = self._size - 35 if type == _TABLE_LEAF else (self._size - 12) * 64 // 255 - 23
        if size <= most:
            return PageCell(rowid, _values(page[at : at + size]))
        if size > len(self._data) + len(self._logged) * self._size:
            raise ValueError("it is larger than the file")
        least = (self._size - 12) * 32 // 255 - 23
        local = least + (size - least) % (self._size - 4)
        local = local if local <= most else least
        payload, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(payload) < size:
            overflow = self._page(int.from_bytes(following))
            following = overflow[:4]
            payload += overflow[4:]
        return PageCell(rowid, _values(bytes(payload[:size])))


def _is_schema_row(cell: PageCell) -> bool:
    row = cell.values
    return len(row) == 5 and row[0] in ("table", "index", "trigger", "view") and isinstance(row[3], int | None)


def _committed_pages(log: bytes, size: int) -> dict[int, bytes]:
    """The last version of each page that a finished transaction wrote to the log."""
    committed: dict[int, bytes] = {}
    begun: dict[int, bytes] = {}
    for at in range(_LOG_HEADER, len(log) - _FRAME_HEADER - size + 1, _FRAME_HEADER + size):
        number, commits, salt = struct.unpack_from(">II8s", log, at)
        if salt != log[16:24]:  # left over from before the log started again
            break
        begun[number] = log[at + _FRAME_HEADER : at + _FRAME_HEADER + size]
        if commits:
            committed |= begun
            begun = {}
    return committed


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> Row:
    body, at = _varint(payload, 0)
    header_end, row = body, Row()
    while at < header_end:
        serial, at = _varint(payload, at)
        size = 8 if serial == _FLOAT else _INTEGER_SIZES.get(serial, max(serial - _FIRST_BLOB, 0) // 2)
        raw, body = payload[body : body + size], body + size
        if serial >= _FIRST_BLOB:
            row.append(raw.decode() if serial % 2 else raw)
        elif serial == _FLOAT:
            row.append(struct.unpack(">d", raw)[0])
        else:
            row.append(_CONSTANTS.get(serial, int.from_bytes(raw, signed=True)))
    if body != len(payload):
        raise ValueError("its values do not fill it")
    return row
