"""Divide a coding agent's conversation into tasks, and describe each from its structure.

Whether a turn starts a task depends only on the turns before it, so a growing conversation keeps its earlier tasks.
"""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from abhi import times
from abhi.model import turn_metadata as keys
from abhi.model.visible import VisibleRecord
from abhi.recall.extraction import cues, markdown
from abhi.recall.extraction.labels import label_of
from abhi.recall.extraction.lasting import content_words, is_dangling, length_in_words
from abhi.recall.extraction.sentences import sentences

_PAUSE = timedelta(hours=2)
_EDITING_EXCHANGES = 5  # in one task, before the next request starts another
_REQUEST_WORDS = 4  # "commit this" and "yes please" carry on the task in hand
_RESEARCH_CALLS, _RESEARCH_CHARACTERS = 5, 500  # an answer that took this much counts as work, with no edit
_SHORTEST_REPORT = 30
_TITLE, _REQUEST, _REPORT, _FURTHER_REPORT, _ITEM = 80, 240, 420, 200, 120  # characters
_FILES, _COMMITS, _OPEN_ITEMS, _TITLE_SENTENCES = 8, 5, 5, 4
_LEAD_IN = re.compile(
    r"(?:(?:all )?done|perfect|great|excellent|good(?: \w+)?|you're (?:\w+ )?right|fixed|updated|okay|ok|yes|sure)"
    r"\s?[.!,:—–-]+\s*"
    r"|(?:now )?i (?:now )?have [^.:]{0,60}[.:]\s*|(?:now )?let me [^.:]{0,120}[.:]\s*"
    r"|you(?:'re| are| raise| make)\b[^.:]{0,40}[.!:]\s*"
    r"|here(?:'s| is| are) (?:a |the |my |what)[^.:]{0,50}[.:]\s*|summary[^.:]{0,20}:\s*"
    r"|(?:all|everything|lint|build|the (?:implementation|changes?|plan|build|fix))\b[^.:`]{0,40}"
    r" (?:pass\w*|clean|green|succe\w+|complete\w*|implemented|done|good)[^.:`]{0,40}[.!:]\s*",
    re.IGNORECASE,
)
_DEED = re.compile(r"(?:[A-Z][a-z]+ed|Rewrote|Wrote|Built|Made|Split) (?!and |successfully)")
_OUTCOME = re.compile(r"\b(?:now|no longer)\b", re.IGNORECASE)
# A short sentence with one of these reports on checks or on git, and not on what was done.
_STATUS = cues.any_of(
    """(?:tests?|checks?|lint|build|suite|ci)\\b.* (?:pass\\w*|clean|green), compiles, pushed, committed,
    (?:is|are) (?:complete|done|in place), (?:has|have) been addressed""",
    "パスし,通過し,完了しました,エラーはありません,エラーなし,問題ありません,まとめます,测试通过,全部通过,已提交,통과",
)
_STATUS_WORDS = 10
_REPORT_SENTENCE = re.compile(r"(?<=[.!;:。：]) |(?<=。)")
_SUMMARY_FOLLOWS = re.compile(r" Here(?:'s| is) (?:a |the )?(?:\w+ )?(?:summary|what)[^.:]{0,40}:")
_NEXT_STEP = re.compile(
    r"(?:^|[.!] )(?:now,? |first,? |next,? )?(?:let me|let's|i'll|i will|i need to)\b(?! know)", re.I
)


class Exchange(Struct):
    """A prompt, and all that followed it up to the next one."""

    prompt: VisibleRecord
    turns: list[VisibleRecord] = []
    carriers: list[VisibleRecord] = []  # the turns whose metadata tells what was done; the next prompt can be one

    def listed(self, key: str) -> list[str]:
        return [item for turn in self.carriers for item in keys.read(turn, key).splitlines()]

    @property
    def made_changes(self) -> bool:
        return bool(self.listed(keys.FILES) or self.listed(keys.COMMITS))

    @property
    def responses(self) -> list[VisibleRecord]:
        return [turn for turn in self.turns if turn.fields.get("role") == "assistant" and keys.is_on_record(turn)]

    @property
    def is_work(self) -> bool:
        calls = sum(int(count) for count in self.listed(keys.TOOL_CALLS) if count.isdecimal())
        researched = calls >= _RESEARCH_CALLS and any(len(one.text) >= _RESEARCH_CHARACTERS for one in self.responses)
        return self.made_changes or researched or bool(self.plans)

    @property
    def plans(self) -> list[VisibleRecord]:
        origins = (keys.REPLAYED_PLAN, keys.APPROVED_PLAN)
        return [turn for turn in (self.prompt, *self.turns) if keys.read(turn, keys.ORIGIN) in origins]

    @property
    def report(self) -> VisibleRecord | None:
        """The response that closes the work: the longest after the last edit that announces no next step."""
        edits = [turn for turn in self.carriers if keys.read(turn, keys.FILES)]
        after = [one for one in self.responses if not edits or keys.index(one) >= keys.index(edits[-1])]
        return max(filter(_is_report, after or self.responses[-1:]), key=lambda turn: len(turn.text), default=None)


class Task(Struct):
    exchanges: list[Exchange]
    last: VisibleRecord  # the latest turn that bears on it
    rewound_at: str = ""  # when the user last abandoned some of it

    @property
    def first(self) -> VisibleRecord:
        return self.exchanges[0].prompt

    @property
    def is_work(self) -> bool:
        return any(exchange.is_work for exchange in self.exchanges)


class Note(Struct, frozen=True):
    label: str
    content: str
    files: list[str]
    commits: list[str]  # short hashes
    quoted: list[VisibleRecord]  # the turns whose text it draws on
    others: list[VisibleRecord]  # those whose metadata alone it draws on
    is_abandoned: bool


def tasks(turns: Iterable[VisibleRecord]) -> list[Task]:
    """The tasks in which something was done. `turns` are those of one conversation, in order."""
    found: list[Task] = []
    waiting: list[VisibleRecord] = []  # a dialog counts from the next turn on, since it has no index of its own
    for turn in turns:
        origin = keys.read(turn, keys.ORIGIN)
        if origin in keys.DIALOGS:
            waiting.append(turn)
            continue
        is_prompt = turn.fields.get("role") == "user" and origin != keys.CLIENT
        if found:
            exchange = found[-1].exchanges[-1]
            exchange.turns += waiting if is_prompt else [*waiting, turn]
            exchange.carriers.append(turn)
            found[-1].last = turn
        waiting = []
        if (start := keys.rewinds_to(turn)) is not None:
            for task in found:
                if keys.index(task.exchanges[-1].prompt) >= start:
                    task.last, task.rewound_at = turn, turn.created
        if is_prompt and (not found or start is not None or _starts_task(turn, found[-1])):
            found.append(Task([Exchange(turn)], turn))
        elif is_prompt:
            found[-1].exchanges.append(Exchange(turn))
    return [task for task in found if task.is_work and keys.read(task.first, keys.ORIGIN) != keys.HEADLESS]


def _starts_task(prompt: VisibleRecord, task: Task) -> bool:
    changing = [exchange for exchange in task.exchanges if exchange.made_changes]
    origin = keys.read(prompt, keys.ORIGIN)
    if keys.HEADLESS in (origin, keys.read(task.first, keys.ORIGIN)):
        return True
    if origin == keys.REPLAYED_PLAN:
        titles = {markdown.plan_summary(plan.text, 1)[0] for exchange in task.exchanges for plan in exchange.plans}
        return markdown.plan_summary(prompt.text, 1)[0] not in titles
    if not changing or not _is_request(prompt):
        return False
    before = (task.exchanges[-1].turns or [task.exchanges[-1].prompt])[-1]
    paused = _moment(prompt) - _moment(before) > _PAUSE
    return paused or len(changing) >= _EDITING_EXCHANGES or bool(changing[-1].listed(keys.COMMITS))


def _moment(turn: VisibleRecord) -> datetime:
    return datetime.fromisoformat(times.parse(turn.created))


def _is_request(prompt: VisibleRecord) -> bool:
    return keys.is_on_record(prompt) and _names_enough(_asked(prompt)[:500])


def _names_enough(text: str) -> bool:
    return len(content_words(cues.CHORE.sub("", text))) >= _REQUEST_WORDS


def _is_report(response: VisibleRecord) -> bool:
    return len(response.text) >= _SHORTEST_REPORT and not _announces_more(response)


def _announces_more(response: VisibleRecord) -> bool:
    text = response.text.strip()
    return len(text) < _REPORT and bool(text.endswith((":", "：")) or _NEXT_STEP.search(text))


def describe(task: Task) -> Note:
    """What was asked, what was done, and what was left. Exchanges that the user rewound are left out."""
    kept = [exchange for exchange in task.exchanges if not keys.read(exchange.prompt, keys.REWOUND)]
    is_abandoned = not any(exchange.is_work for exchange in kept)
    exchanges = task.exchanges if is_abandoned else kept
    edits = Counter(path for exchange in exchanges for path in exchange.listed(keys.FILES))
    files = [path for path, _ in edits.most_common()]
    commits = list(dict.fromkeys(commit for exchange in exchanges for commit in exchange.listed(keys.COMMITS)))
    worked = [exchange for exchange in exchanges if exchange.is_work]
    main = max(worked, key=lambda one: (bool(one.plans), len(set(one.listed(keys.FILES))), bool(one.report)))
    sources, title, request = _request(exchanges, main)
    subjects = [commit.partition(" ")[2] for commit in commits if len(content_words(commit)) > 2]
    subjects.sort(key=lambda subject: subject.startswith("Merge "))
    if subjects and not main.plans:
        title = subjects[0]
    further = [one for one in worked if one is not main and (one.listed(keys.FILES) or not files)]
    further = [one for one in further if not (one.listed(keys.COMMITS) and not _is_request(one.prompt))]
    is_research = not (files or commits or main.plans)
    main_report = main.report
    reports = [report for one in (main, *further) if (report := one.report)]
    reports = reports[:1] + reports[1:][-2:]
    summaries = [_summary(one, _REPORT if one is reports[0] else _FURTHER_REPORT) for one in reports]
    closing = exchanges[-1].responses[-1:]
    lines = [
        ("Asked", request),
        ("Found" if is_research else "Done", summaries[0] if main_report else ""),
        ("Also found" if is_research else "Also done", " | ".join(filter(None, summaries[bool(main_report) :]))),
        ("Commits", _some([markdown.shortened(commit, _ITEM) for commit in commits], _COMMITS, "; ")),
        ("Files", _some(files, _FILES, ", ")),
        ("State", _state(exchanges)),
        ("Left open", _some(_open_items(exchanges), _OPEN_ITEMS, "; ")),
    ]
    carriers = [turn for exchange in exchanges for turn in exchange.carriers]
    return Note(
        label=markdown.shortened(title, _TITLE) or "Work on " + ", ".join(files[:2] or ["a request"]),
        content="\n".join(f"{name}: {text}" for name, text in lines if text),
        files=files,
        commits=[commit.partition(" ")[0] for commit in commits],
        quoted=[*sources, *reports, *closing],
        others=[turn for turn in carriers if any(keys.read(turn, key) for key in keys.LISTS)],
        is_abandoned=is_abandoned,
    )


def _request(exchanges: list[Exchange], main: Exchange) -> tuple[list[VisibleRecord], str, str]:
    """The turns that set the task, a title, and what was asked: a plan, or the first request and the main one."""
    if main.plans:
        title, summary = markdown.plan_summary(main.plans[-1].text, _REQUEST)
        return main.plans[-1:], title, ": ".join(filter(None, [title, summary]))
    before = [one.prompt for one in exchanges[: exchanges.index(main) + 1] if keys.is_on_record(one.prompt)]
    requests = list(filter(_is_request, before)) or [one for one in before if any(map(str.isalpha, _asked(one)))][-1:]
    prompts = requests[:1] + requests[1:][-1:]
    texts = [markdown.opening(_asked(one), _REQUEST) or markdown.shortened(_asked(one), _REQUEST) for one in prompts]
    reported = _summary(main.report, _REPORT) if main.report and main.made_changes else ""
    return prompts, _title(texts, reported), " Then: ".join(dict.fromkeys(texts))


def _asked(prompt: VisibleRecord) -> str:
    return prompt.text[markdown.wrapper_end(prompt.text) :].strip()


def _title(requests: list[str], report: str) -> str:
    """The first that names its subject of: an order, a deed or an outcome in the report, any sentence of a request."""

    def labels(texts: Iterable[str]) -> list[str]:
        found = (label_of(said.text, _TITLE) for text in texts for said in sentences(text, typed=False))
        return [one for one in found if _names_enough(one) and not is_dangling(one) and not cues.PRONOUN.match(one)]

    asked, reported = labels(reversed(requests)), labels([report])[:_TITLE_SENTENCES]
    titles = [one for one in asked if cues.ORDER.match(one) and not cues.DANGLING.search(one)]
    titles += [one for one in reported if _DEED.match(one)]
    titles += [one for one in reported if _OUTCOME.search(one)]
    titles += [one for one in asked if not (cues.PERSONAL.search(one) or cues.QUESTION.match(one))] + reported + asked
    return next(iter(titles + [label_of(text, _TITLE) for text in requests]), "")


def _summary(report: VisibleRecord, limit: int) -> str:
    """How a report opens, without its pleasantries and its word that the checks pass, if it says anything else."""
    text = _SUMMARY_FOLLOWS.sub("", markdown.opening(markdown.with_tables_as_lines(report.text), limit + _REPORT))
    while (lead := _LEAD_IN.match(text)) and lead.end() < len(text):
        text = text[lead.end() :]
    telling = [one for one in _REPORT_SENTENCE.split(text) if one and not _is_status(one)]
    return markdown.shortened(" ".join(telling) or text, limit).rstrip(";:")


def _is_status(sentence: str) -> bool:
    is_short = length_in_words(sentence) <= _STATUS_WORDS * (1 if sentence.isascii() else 2)
    return is_short and bool(_STATUS.search(sentence))


def _state(exchanges: list[Exchange]) -> str:
    steps = [
        key for one in exchanges for turn in one.carriers for key in (keys.FILES, keys.COMMITS) if keys.read(turn, key)
    ]
    last = exchanges[-1]
    ends_in_tools = any(keys.read(one, keys.TOOL_CALLS) for one in last.carriers[-1:] if one not in last.turns)
    stopped_early = last.is_work and (ends_in_tools or not last.responses or _announces_more(last.responses[-1]))
    parts = [
        {keys.FILES: "edited, with no commit seen since", keys.COMMITS: "committed"}[steps[-1]]
        if steps
        else "no edits seen",
        "stopped before a closing report" if stopped_early else "",
    ]
    return "; ".join(filter(None, parts))


def _open_items(exchanges: list[Exchange]) -> list[str]:
    """The assistant's unfinished to-do items, and the question that it ended with."""
    carriers = [turn for exchange in exchanges for turn in exchange.carriers]
    todo = [keys.read(turn, keys.TODO) for turn in carriers if keys.TODO in turn.fields.get("metadata", {})]
    changes = (change.partition(" ") for exchange in exchanges for change in exchange.listed(keys.TASKS))
    subjects = {number: subject for number, _, subject in changes}
    items = [*(todo[-1].splitlines() if todo else []), *filter(None, subjects.values())]
    ending = [one for turn in exchanges[-1].responses[-1:] for one in sentences(turn.text, typed=False)[-2:]]
    items += [markdown.plain(one.text) for one in ending if cues.ASKS.search(one.text)][:1]
    return [markdown.shortened(item, 2 * _ITEM) for item in items]


def _some(items: list[str], limit: int, separator: str) -> str:
    more = [f"and {len(items) - limit} more"] if len(items) > limit else []
    return separator.join(items[:limit] + more)
