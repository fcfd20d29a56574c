"""Closed classes of words that the judge reads: grammar, negation, change and opposites. It lists no products."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _any_of(text: str) -> re.Pattern[str]:
    """A pattern for any of these patterns, which commas separate. A long one may go on in the next line."""
    choices = re.sub(r",\s+", "|", re.sub(r"\n +\|", "|", text))
    return re.compile(rf"\b(?:{choices})\b")


PREPOSITIONS = _words(
    """in on at to from for with by of into onto over under via through within per about as behind across between during
    until since near than en de del con para por à au aux du dans pour avec sur im um am mit für von bei zu em na do da
    в на для с по""",
)
COPULAS = _words("is are am was were be been being es son está ist sind est sont é è это")
SPEAKERS = _words("i we me us my our mine you your")
MODALS = _words("can could may might should would must will shall")
FUNCTION_WORDS = (
    PREPOSITIONS
    | COPULAS
    | SPEAKERS
    | MODALS
    | _words(
        """a an the this that these those it its he she they them him her his their there here and or but so if then
        when while because which who what where do does did done has have had having get gets got getting each every all
        any some both just really very quite please ok okay yes yeah btw fyi let lets now also too still already yet
        anymore longer more again instead rather actually currently always only up out ever else such one's
        everyone everything anything anyone thing things itself s
        el la los las un una unos y que se mi su nuestro nuestra ahora ya también le les une des et je nous notre il
        elle der die das den dem ein eine einen und wir ich unser unsere jetzt auch mehr o os um uma eu agora het een
        мы я и теперь 的 了 在 是 我 们 は が を の に で す ま""",
    )
)
NEGATIONS = _words(
    """not no never none nobody nothing neither nor without nunca jamás sin ningún ninguna nicht kein keine keinen
    keiner nie niemals ohne pas jamais aucun aucune sans não nem sem non mai senza niet geen nooit inte ikke ej ei не
    нет никогда без ні değil yok nem tidak bukan không नहीं न لا ليس لم لن לא אין δεν 不 没 沒 无 别 안 못""",
)
NEGATING_ENDINGS = re.compile("ません|ない|なかった|않|없|아니")

# Verbs that end or forbid what they govern, and so deny it.
REMOVAL = _any_of(
    r"""stop(?:s|ped|ping)?(?! (?:at|working after)\b), quit(?:s|ting)?, drop(?:ped|ping)?, remov(?:e|ed|ing),
    ditch(?:ed|ing)?, kill(?:ed)?, scrap(?:ped|ping)?, cancel(?:l?ed|l?ing)?, abandon(?:ed|ing)?, discontinued?,
    decommissioned, retired?, axed?, sunset, uninstall(?:ed)?, disabled?, g[ai]ven? up(?! after),
    g[eo]t(?:ting)? rid of, shut(?:ting)? down, sold(?! out),
    (?:rip|ripped|take|took|taken|pull|pulled|leave|left|tear|tore|torn|phase|phased)(?= (?:\S+ ){0,4}(?:out|off)\b),
    pulled, dumped, (?:turn|turned|switch|switched|call|called)(?= (?:\S+ ){0,3}off\b),
    (?:is|are) (?:gone|over|off$|dead to), (?<!is )(?<!are )(?<!be )done with, (?:closed|ended)(?= (?:our|my) ),
    (?<=we are )off, ban(?:s|ned)?, forbid(?:s|den)?, prohibit(?:s|ed)?, disallow(?:s|ed)?, avoid(?:s)?,
    skip(?:s|ped|ping)?, exclude[sd]?, ^delete, ^cut(?! .* to\b), g[ai]ve away, lost interest, left(?= (?:my|the|our) ),
    ^forget, ^lose, fired, resigned, stepped down, withdr[ae]wn?, revoked, lacks?, no longer needed, unsupported,
    unavailable, hates?, dislikes?, rejected, decided against, fails? (?:on|to), unable, (?<=-)free, no good,
    terminated, shelved, nuked?""",
)
CHANGE = _any_of(
    r"""now, nowadays, these days, anymore, any more, no longer, no more, from now on, going forward, instead, actually,
    switch(?:ed|ing)?, mov(?:e|ed|ing), migrat(?:e|ed|ing), chang(?:e|ed|ing), replac(?:e|ed|es|ing), swap(?:ped|ping)?,
    renamed?, rewrote, rewritten, relocated, rescheduled, postponed, pushed, slipped, bump(?:ed)?,
    raised(?= (?:\S+ )*(?:to|from)), lowered, increased?, reduced?, decreased?, extended, shortened,
    cut(?= (?:\S+ )*to), (?:up|down) to(?= .* now), turned(?= \\d), upgraded?, downgraded?,
    (?<!be )(?<!is )(?<!are )updated, promoted, transferred, took over, taken over, takes over, handed, brought forward,
    correction, turns out, scratch that, ported, went up, ahora, ya no, jetzt, nicht mehr, maintenant, désormais, agora,
    теперь, больше не""",
)
# What follows one of these, up to the next preposition or comma, held before and does not now.
FORMER = _any_of(
    r"""instead of, (?:dumped|scrapped|abandoned)(?= \S+ for\b), rather than, in place of,
    used to(?: be| \w+ (?:in|at|on|for))?, formerly, previously, (?<=[,] )not, (?<=[,] )never, away from,
    (?:moved|moving|migrated|migrating) off(?: of)?, took over from, en vez de, en lugar de, statt, anstatt, au lieu de,
    вместо, (?:replac(?:e|ed|es|ing)|swap(?:ped|ping)?(?: out)?|renamed?)(?! (?:by|with|to)\b),
    (?:left|dropped|ditched|ditching|dropping)(?= \S+ (?:for|in favou?r)\b)""",
)
ADDITION = _any_of(
    "also, too$, as well, in addition, another, additionally, besides, second, plus, both, también, auch, aussi, também"
)
EXCLUSION = _any_of("only, sole, solely, exclusively, always, all, every, everything, entirely, fully, solo, nur")
HEDGE = _any_of("maybe, perhaps, might, could, probably, considering, thinking, if, whether, sometimes, unless, when")
PAST = _any_of("was, were, had, did, used to, ago, last (?:year|month|week), yesterday, previously, originally")
# Relations that hold of several values at once, and relations that usually hold of one.
MANY_VALUES = _any_of(
    r"""can, may, able, (?:support|accept|include|contain|offer|provide|allow|cover|handle|like|love|enjoy|hate|dislike
    |know|speak|play|sell|need|require|show|display|list|import|export|read|open|eat|drink|visit|attend|join|collect
    |teach|grow|fear|want|wear|depend|sync|integrate|connect|subscribe|follow|serve|treat|test|check|track|log|ship
    |deliver|send|emit|expose|publish|carry|carrie|stock|feature|suffer|help|volunteer|watch|practi[sc]e|add)(?:s|e?d)?,
    allerg\w+, afraid, fluent, available, compatible, interested, good at, member, friends?, fan, been to, works? with,
    (?:has|have|owns?) an?, there is an?, translated, trained, certified""",
)
ONE_VALUE = _any_of(
    """chose, chosen, picked, went with, go with, going with, decided, settled on, prefers?, defaults?, main, primary,
    favou?rite, standard, called, named?, lives?, based, located, hosted, stored, kept, written, built, born, due,
    scheduled, set (?:to|in|at), owns, owned, owner, leads?, responsible, in charge, manage[sdr], maintain(?:s|ed|er),
    married, made of, powered, runs? on, starts?, begins?, ends?, costs?, provider, held, takes place""",
)
USE = _any_of("use[sd]?, using")
TASK = re.compile(
    r"^(?:please |let us |now )?(?:add|fix|implement|create|write|update|check|review|make|refactor|look|investigate)\b"
)

# Each group holds words that mean the same. Groups on one line exclude each other.
_SCALES = """enabled enable on active activated / off inactive deactivated
    public / private confidential secret internal
    required mandatory compulsory obligatory require requires must / optional voluntary
    allow allows allowed permit permits permitted legal / block blocks blocked deny denies illegal
    approve approved accept accepted accepts passed granted awarded / reject rejects declined denied refused failed
    open opens opened / closed close closes shut
    start starts begin begins started began / end ends finish finishes ended
    minimum min least lowest / maximum max most highest
    before / after
    above / below
    automatic automatically automated auto / manual manually hand
    synchronous synchronously sync blocking / asynchronous asynchronously async
    alive survives survived living / dead dies died killed
    married / single divorced widowed
    rise rose rises increased grew / fall fell falls decreased shrank declined
    left / right
    north northern / south southern / east eastern / west western
    top / bottom
    light / dark
    hot warm / cold cool
    fast faster quick / slow slower
    cheap cheaper / expensive
    big large larger bigger / small smaller tiny
    short brief concise terse / long detailed verbose lengthy
    old older oldest eldest elder / young younger youngest / new newer newest
    early earlier / late later
    taller / shorter
    win won wins / lose lost loses
    positive / negative
    true / false
    free / paid
    online / offline
    remote remotely / onsite office
    local locally / cloud hosted
    keep keeps kept preserve preserves retain retains / delete deletes deleted strip strips discard discards
    show shows shown visible / hide hides hidden
    encrypted / plaintext
    rent rents renting / own owns
    buy bought / sell
    formal / casual informal
    ascending / descending
    uppercase / lowercase
    temporary / permanent permanently
    strict / lenient loose
    stateful / stateless
    server backend / client browser frontend
    read reads / write writes
    input inbound incoming import imports / output outbound outgoing export exports
    arrive arrives arrival lands / depart departs departure leaves
    morning mornings / afternoon afternoons / evening evenings / night nights
    spring / summer / autumn / winter
    weekday weekdays / weekend weekends
    guilty / innocent
    friend friends ally allies / enemy enemies rival rivals
    indoors indoor inside / outdoors outdoor outside
    fixed resolved solved / broken unresolved
    wide width / high height tall / deep depth
    breakfast / lunch / dinner supper
    mother mum mom / father dad / sister / brother / son / daughter / wife / husband / aunt / uncle / cousin
    grandma grandmother granny / grandpa grandfather grandad
    production prod / staging / development dev
    upload uploads / download downloads
    tea / coffee
    cat cats / dog dogs
    checkin / checkout
    male man boy / female woman girl
    red / blue navy / green / yellow / orange / purple violet / black / white / grey gray / brown / pink"""
# By word: its line, and its group on that line.
SCALES = {
    word: (line, group)
    for line, text in enumerate(_SCALES.splitlines())
    for group, words in enumerate(text.split("/"))
    for word in words.split()
}
NEGATIVE_PREFIXES = ("un", "in", "im", "non", "non-", "dis", "ir", "il", "a")

# Each line holds words that name one attribute, or one thing.
_SYNONYMS = """limit limited limits cap capped caps maximum max most capacity throttle throttled quota ceiling allowance
    store stored stores keep keeps kept live lives save saved saves sit sits reside resides hosted located based housed
    own owns owned owner maintain maintains maintained maintainer responsible charge lead leads led manage \
manages managed manager belongs heads oversees boss
    call called named name titled
    cost costs price priced fee fees charge charges pay pays paying paid rate
    last lasts expire expires expiry valid lifetime ttl long duration takes retention retained timeout
    start starts begin begins kicks opens commences
    due deadline
    use uses using built powered written runs run chose picked adopted done handled handles
    held happen happens scheduled planned booked occurs hold
    release releases ship ships launch launches deploy deploys deployment deployments publish published
    need needs needed require requires required
    like likes love loves enjoy enjoys fan
    support supports supported accept accepts
    earn earns salary wage
    born birthday birth birthplace
    old age aged
    weigh weighs weight
    work works employed employer job
    database db
    repository repo
    documentation docs
    configuration config settings
    application app
    authentication auth login
    pr prs pull
    child children kid kids
    staff employee employees
    company firm business
    holiday holidays vacation trip
    novel book story
    protagonist hero heroine
    home house flat apartment
    shop store
    customer customers client clients user users
    ticket tickets issue issues
    meeting meetings sync
    fly flies flying flight flights
    team teams
    live lives home address resides
    teach teaches taught teacher
    write writes wrote written author
    speak speaks talk talks
    buy buys bought purchase
    make makes made
    send sends sent
    run runs ran
    hold holds held seats capacity
    return returns response responses
    region regions
    main primary
    hints annotations
    factory plant
    frontend ui
    remove removed delete deleted"""
_LINES = [line.split() for line in _SYNONYMS.splitlines()]
SYNONYMS = {word: {other for line in _LINES if word in line for other in line} for line in _LINES for word in line}
