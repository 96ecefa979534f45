"""Words that say nothing of a text's subject, in folded form.

A small corpus is too small to show which words are common, so they are listed. Other
languages' words are left out where they mean something in English.
"""

_ENGLISH = """
a about am an and any are as at be been being but by can could did do does doing for from had
has have having he her here him his how i if im in into is it its ive just me might must my of on
or our ours please shall she should so some such than that the their them then there these they
this those to us very was we were what when where which while who whom why will with would you
your yours
"""
_OTHERS = """
der die das dem ein eine einen einer einem und oder ist sind ich du er sie es wir mit von zu zum
zur auf fur im wie wann wenn soll kann bei
le la les un une des de et ou est sont je tu il elle nous vous avec dans sur au aux ce cette que
qui quand quel quelle en
el los las una unos y yo con por para como cuando al lo se su mi
uma em na nos ao com eu quando di che gli della il si da
het een zijn ik voor
и в во на с со к по из у о об от за для что как это я ты он она мы вы они ли же бы а но или когда
"""

# Text without spaces is cut at these, longest first, which also saves meaningless letter pairs.
_UNSPACED = """
ください ですか ますか 怎么办 我们 我想 请问 什么 怎么 如何 可以 应该 です ます 的 了 我 你 吗 呢 を
"""

# These count beside a subject, as in "no refund", but alone they are only a turn of talk.
_REPLIES = """
again all also anything cant didnt doesnt dont else fine good isnt mind more never no nope not
nothing now ok okay one other right still sure thing too wont yeah yep yes yet
"""

# Stop words that are names when in capitals.
ACRONYMS = frozenset(("DE", "DI", "ES", "EU", "IT", "LA", "MIT", "UN", "US"))
REPLIES = frozenset(_REPLIES.split())
UNSPACED = _UNSPACED.split()
ENGLISH, OTHERS = frozenset(_ENGLISH.split()), frozenset(_OTHERS.split())
STOPWORDS = ENGLISH | OTHERS
