"""Words that say nothing of a text's subject."""

TANTIVY_LISTS = {
    "da": "danish",
    "de": "german",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ru": "russian",
    "sv": "swedish",
}

# Languages that tantivy has no list for, and the words of questions that its lists lack.
STOP_WORDS = {
    "en": """
        a about after again all also am an and another any are as at be because been before being between
        both but by can could did do does doing during each either for from had has have having he her here
        hers him his how however i if in into is it its itself just ll many me might more most much must my
        neither no nor not of on once only onto or other our ours re s same shall she should so some such t
        than that the their theirs them themselves then there therefore these they this those though through
        thus to too upon ve very was we were what when where whether which while who whom whose why will with
        within would you your yours
    """,
    "ar": """
        في من إلى على عن مع أن إن أو ثم لا لم لن ما ماذا لماذا متى أين كيف كم هل أي هو هي هم هذا هذه ذلك تلك
        الذي التي الذين كان كانت يكون قد كل بعض بين بعد قبل عند حتى إذا لكن و به بها له لها فيه فيها منها
    """,
    "de": "wann warum wer wem wen wessen weshalb wieso wieviel woher wohin wurde wurden",
    "es": "cómo cuál cuáles cuándo cuánto cuántos cuántas dónde quién",
    "fr": "combien comment où pourquoi quand quel quelle quels quelles quoi",
    "pl": "a ale czy dla dlaczego do gdzie i jak jest kiedy które który na nie o od po się są to w z że",
    "tr": "bir bu da de gibi hangi için ile kaç ki mi mı mu mü nasıl ne neden nedir nerede şu ve veya",
}
