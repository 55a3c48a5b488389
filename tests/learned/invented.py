"""Rows in an invented language, which the encoder cannot know."""

import random

WORDS = {"billing": "zorvak", "login": "plimtu", "delivery": "kweshi", "bug": "drunga"}


def invented(count, start=0, language="sw"):
    rows = []
    for n in range(start, start + count):
        chance = random.Random(n)
        label = chance.choice(list(WORDS))
        filler = ("".join(chance.choices("aeioulmnrst", k=5)) for _ in range(3))
        rows.append(
            {
                "id": f"r{n}",
                "text": " ".join([WORDS[label], *filler]),
                "language": language,
                "label": label,
            }
        )
    return rows
