"""Whether the English models can read a text."""


def is_english(text: str) -> bool:
    letters = [character for character in text[:600] if character.isalpha()]
    return sum(map(str.isascii, letters)) >= 0.98 * len(letters)
