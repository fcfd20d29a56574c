"""Small closed classes of words, in many languages: conjunctions, negations and marks of a correction.

The classifier decides what is worth keeping. These only say where a sentence divides and how two statements relate.
"""

import re

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Letters of the scripts that space their words. `\w` would take in Chinese, and leave out Devanagari's vowel signs.
_LETTER = r"[0-9_A-Za-z\u00c0-\u061a\u0620-\u0963\u1e00-\u1fff\uac00-\ud7a3]"


def any_of(spaced: str, unspaced: str = "") -> re.Pattern[str]:
    """Match one of the comma-separated patterns: `spaced` as whole words, `unspaced` anywhere."""

    def choice(patterns: str) -> str:
        return "|".join(sorted((pattern.strip() for pattern in patterns.split(",")), key=len, reverse=True))

    whole = rf"(?<!{_LETTER})(?i:{choice(spaced)})(?!{_LETTER})".replace("'", "['’]?")
    return re.compile(f"{whole}|{choice(unspaced)}" if unspaced else whole)


# The reason follows.
BECAUSE = any_of(
    """because, because of, due to, becuase, becasue, beacuse, becouse, cuz, coz, bc, b/c, given that, seeing as,
    since(?= (?:it|its|we|i|they|he|she|the|our|my|that|there|no\\w*|every\\w+|\\w+ (?:is|are|has|was))\\b),
    as(?= (?:it|its|they|we) ?\\w* ?(?:is|are|has|have|need)\\b|\\sit's), cause(?= (?:it|its|we|i|they|the)\\b),
    parce que, parce qu', pcq, puisque, car(?= (?:il|elle|on|nous|je|c|j|l|le|la|les|ça)\\b),
    weil, denn, (?<=\\x2c )da, porque, pq, ya que, puesto que, pois, já que, perch[eé], perchè, poiché, dato che, omdat,
    want(?= (?:het|dat|we|ik|die|de)\\b), eftersom, fordi, koska, bo, ponieważ, protože, pentru că, deoarece, mert,
    потому что, так как, поскольку, т\\.к\\., тому що, бо, çünkü, karena, soalnya, bởi vì, vì, επειδή,
    لأن, لأنه, لأنها, क्योंकि, kyunki, 왜냐하면""",
    "因为,因為,由于,なぜなら,เพราะ",
)
# The reason came before.
THEREFORE = any_of(
    """so(?= (?:we|i|im|ill|let|lets|please|always|never|use|going)\\b), therefore, hence, that's why, which is why,
    donc, du coup, c'est pourquoi, deshalb, deswegen, daher, así que, por eso, por isso, então, quindi, perciò,
    daarom, dus, därför, więc, dlatego, поэтому, так что, bu yüzden, jadi, لذلك, इसलिए, isliye, 그래서, 때문에""",
    "所以,因此,なので,ので,だから,ですから",
)
# Where a request starts in a run-on sentence: "im vegan can you find a recipe".
REQUEST = any_of(
    """(?:can|could|would) (?:you|u), how (?:do|can|should) (?:i|we), what (?:should|can) (?:i|we), any ideas?,
    peux-tu, tu peux, pouvez-vous, kannst du, können sie, puedes, podrías, você pode, puoi, kun je, możesz, можешь""",
    "帮我,请问",
)
# A request to work on a text, which then follows a colon.
HANDOVER = any_of(
    """translate, summari[sz]e, proofread, rewrite, rephrase, paraphrase, reply to, respond to, pretend, role-?play,
    (?:fix|check|edit|improve|correct|review) (?:this|the following|the grammar|my \\w+), wrote, says,
    tradui[st], résume, corrige, übersetze?, korrigiere, traduce, resume (?:este|esto), traduz[ai]?, traduci, riassumi,
    vertaal, przetłumacz, переведи, перескажи, перепиши, çevir, terjemahkan, ترجم""",
    "翻译,翻譯,润色,总结一下,翻訳,要約して,번역,요약해",
)
CONDITION = any_of(
    "if, unless, suppose, assuming, imagine, maybe, perhaps, si, wenn, falls, vielleicht, если, jeśli, eğer",
    "如果,假如,もし",
)
FILLER = any_of("ok, okay, so, well, alright, btw, fyi, oh, and, but, also, hey, um, anyway, by the way, bon, ну")
# A clause that opens with one of these means nothing away from its conversation.
POINTER = any_of(
    "it, its, this, that, thats, they, these, those, c, ça, es, das, esto, eso, isso, het, это, он, она",
    "这,它,それ,これ",
)

NEGATION = any_of(
    """not, no, never, cannot, no longer, no more, stopped, quit, dropp(?:ed|ing), ditch(?:ed|ing), against,
    (?:do|does|did|is|are|was|were|wo|ca|should|has|have)n't,
    ne, n(?=[\\x27’]), pas, jamais, nicht(?: mehr)?, kein\\w*, nie, niemals, ya no, nunca, não, nao, non, niet, geen,
    nooit, inte, ikke, aldrig, ei, nu, (?:больше )?не, нет, никогда, değil, asla, tidak, bukan, không, لا, لم, لن, ليس,
    नहीं, nahi, 안""",
    "不再,不,没有,没,沒,ません,ない,ไม่",
)
# Marks that a statement takes the place of an earlier one, and marks that it only may.
CORRECTION = any_of(
    """correction, scratch that, i meant, i misspoke, i was wrong, my mistake, change of plans?, changed my mind,
    on second thoughts?, instead, (?:switch|chang|mov)(?:ed|ing)(?= to), (?:pushed|postponed|rescheduled)(?= to),
    switch(?= to), rectification, je me suis trompée?, korrektur, stattdessen, corrección, me equivoqué, mejor dicho,
    correção, correzione, correctie, poprawka, поправка, исправление, я ошиб\\w+, düzeltme, ralat, تصحيح, 정정""",
    "更正,纠正,说错了,改用,改成,改为,改到,换成,訂正です,訂正,変更",
)
UPDATE = any_of(
    """actually, now, from now on, these days, update, sorry, after all, en fait, finalement, maintenant, désormais,
    eigentlich, jetzt, inzwischen, doch, ab sofort, en realidad, ahora, al final, na verdade, agora, in realtà, adesso,
    eigenlijk, teraz, właściwie, теперь, на самом деле, вообще-то, artık, aslında, sekarang, الآن, अब, 이제, 사실""",
    "其实,现在,実は,やっぱり,今は",
)
# Of those, the ones that take back a choice. "Now use X" may only be the next step.
RETHINK = any_of(
    """actually, after all, en fait, finalement, eigentlich, doch, en realidad, al final, na verdade, in realtà,
    eigenlijk, właściwie, на самом деле, aslında""",
    "其实,やっぱり",
)
ADDITION = any_of(
    """also, too, as well, another, additionally, both, aussi, également, auch, außerdem, también, além, também, anche,
    ook, też, także, тоже, также, ещё, еще, ayrıca, juga, أيضا, भी""",
    "也,还,も",
)
# The value that is given up follows.
INSTEAD_OF = any_of(
    """instead of, rather than, in place of, replac(?:e|ed|es|ing)(?! (?:with|by)),
    (?:switch|mov|migrat|chang)\\w* (?:\\w+ )?(?:\\w+ )?(?:from|off), (?<=\\x2c )not,
    au lieu d[eu], à la place de, plutôt que, remplace, (?:an)?statt, anstelle von, ersetzen, en (?:vez|lugar) de,
    em vez d[eoa], no lugar d[eoa], invece di, al posto di, in plaats van, istället för, zamiast, вместо, замість,
    بدلا من""",
    "而不是,代替,取代",
)
COMPARISON = any_of("over, than, before, after, to, à, que, als, a, di, dan, niż, чем", "比,より")
CONJUNCTION = any_of("and, but, plus, et, mais, und, aber, y, pero, e, и, но, ve", "和")
# What follows is a purpose, so a different word there is a second use and no correction.
PURPOSE = any_of("for, pour, für, para, per, voor, för, do, для, untuk")
PLACE_OR_TIME = any_of("in, on, at, à, am, um, en, em, в", "在")
COPULA = any_of("is, are, am, est, sont, ist, sind, es, son, é, são, è, sono, zijn, är, jest, adalah", "是,は")
# Like the copula, these take one value at a time.
MEASURE = any_of(
    """costs?, lives?, expires?, starts?, ends?, habite, coûte, liegt, beträgt, kostet, wohne, vivo, cuesta, moro,
    abito, woon, wynosi, mieszkam, живу""",
    "住在",
)
# Verbs of choosing and using, which people swap freely when they speak of one choice.
USING = any_of(
    """use[sd]?, using, go(?:ing)? with, went with, cho(?:ose|se|sen), pick(?:ed)?, decided, adopt(?:ed|ing)?,
    stick(?:ing)? with, switch\\w* to, utilis\\w+, choisi, nutzen?, verwenden?, nehmen,
    usa(?:r|mos|remos)?, uso, usiamo, useremo,
    gebruiken, använder, używamy, использ\\w+, pakai""",
    "使用,采用,用",
)
FUNCTION_WORD = any_of(
    """i'm, i'll, i've, we'll, we're, we've, let's, i, we, my, our, the, a, an, to, of, in, on, at, for, with, as,
    do, does, will, be, going, gonna, always, anymore, any more, ever, really, please, just, ok, wait,
    je, j, nous, va, le, la, les, l, de, du, à, pour, par, plus, ich, wir, der, die, das, den, bei, für, um, durch,
    mehr, yo, vamos, el, los, las, en, para, o, os, as, às, em, il, per, ik, het, voor, я, мы, на, в, для, будем""",
    "我们,我,的,了,吧,です,ます,を,が",
)
# Each of these says the opposite of the word that it maps to.
OPPOSITES = {
    "hate": "like",
    "hates": "like",
    "dislike": "like",
    "dislikes": "like",
    "disable": "enable",
    "disabled": "enable",
    "forbidden": "allowed",
    "optional": "required",
    "déteste": "aime",
    "hasse": "mag",
    "odio": "gusta",
    "ненавижу": "люблю",
    "讨厌": "喜欢",
}
SYNONYMS = {"love": "like", "loves": "like", "enjoy": "like", "adore": "aime", "liebe": "mag", "обожаю": "люблю"}
