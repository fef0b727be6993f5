"""The paper's twelve UCI data sets. `bundled/README.md` credits their creators."""

from typing import NamedTuple


class Entry(NamedTuple):
    """(rows, features, classes), where copies can be had, and the digest of the authors' file."""

    shape: tuple[int, int, int]
    bundled: bool
    openml: int | None
    sha256: str


CATALOGUE = {
    "wine": Entry(
        (178, 13, 3), True, 187, "bc6f5488adb4c2057e0a11235fe2bd51bc32a00632f5f0a58cbfa0246c7dd50c"
    ),
    "seeds": Entry(
        (210, 7, 3), False, 1499, "bb85f287d09fb377026b43f869d3c52c5c7679d3451a4663d0b264433793b404"
    ),
    "glass": Entry(
        (214, 9, 6), True, 41, "2dd8a751b642673002ad86f44a5a7e4ade8a1cd43447ef237178ce00efcd9e9f"
    ),
    "ecoli": Entry(
        (336, 7, 8), True, 39, "4ee9b2d3423b9c72ce654d91dadf38ae05d0a6958ff9cdd6145434b5e8937df9"
    ),
    "dermatology": Entry(
        (358, 34, 6), True, 35, "9c8954eab88969b70f01cd9a92fe82d86faa5b4550218181e7195d2cb5cf633f"
    ),
    "libras": Entry(
        (360, 90, 15), True, 299, "a9a06027519f7aee43d5c3ab36ea7e24221f5af17e9a9372c12904607a51565a"
    ),
    "forest": Entry(
        (523, 27, 4),
        False,
        None,
        "f76d567ce8a2ad8e7ac089f56bc933b53e6b541dbad7c5b09e633a94665e05a2",
    ),
    "balance_scale": Entry(
        (625, 4, 3), True, 11, "dae9fa93761bbf20d238717ba5da8014ffa4b6b74d7ae9a187fa5d3cd00dcbd1"
    ),
    "vehicle": Entry(
        (846, 18, 4), True, 54, "230380a1afdce16458851d565bda0bec953f4f72f4dbd59077c92889c611d009"
    ),
    "vowel": Entry(
        (990, 10, 11), True, 307, "ed67aa741fed9c27c74a57761e15bc5d6de900e1a68dc541bf3d9566e68c08c2"
    ),
    "wine_quality": Entry(
        (1599, 11, 6),
        True,
        40691,
        "0f33668a0e216e39444df0a1e3e38109d8dbe3d40cda71cdefff9b25d3be677b",
    ),
    "segment": Entry(
        (2310, 19, 7), True, 36, "e95423ea27e76f30f503e4d5f1ead93503f21db45d8bb1f39454c537a97059db"
    ),
}

GROUPS = {
    "paper": list(CATALOGUE),
    "bundled": [name for name, entry in CATALOGUE.items() if entry.bundled],
}
