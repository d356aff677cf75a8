"""Colour palettes in BGR, indexed by id. Red is reserved for alerts."""

Colour = tuple[int, int, int]


def from_hex(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return blue, green, red


def _colours(codes: str) -> list[Colour]:
    return list(map(from_hex, codes.split()))


BLACK, PANEL, RULE, MUTED, WHITE = _colours("11151b 1b212a 343d49 9aa5b4 f5f7fa")
ALERT, WARNING = _colours("f0282d ff8585")

_FLOWS = _colours(
    "22d3ee fbbf24 e879f9 84e030 5b93ff fb8a2e 2ee6a8 a98bff f9f04b ff8fb8 "
    "9fdcff c9a36a 1fb0a0 d6f59a c65cff ffd2b0 6ec46e c4c8ff b8b82e"
)
_TRACKS = _colours("3fdcff ffcf33 8cf04a ff7fdc 7aa2ff ffa04d 3df0b8 bd8cff f2f74a")


def flow_colour(flow: int) -> Colour:
    """It depends on the id alone, so it is the same in every picture and after a restart."""
    return _FLOWS[(flow - 1) % len(_FLOWS)]


def track_colour(track: int) -> Colour:
    return _TRACKS[track % len(_TRACKS)]


def mixed(colour: Colour, other: Colour, share: float) -> Colour:
    """The colour with a share of the other."""
    blue, green, red = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return blue, green, red


def palettes() -> dict[str, list[str]]:
    """For the page, as #rrggbb. Each is indexed by an id modulo its length."""
    flows, tracks = map(flow_colour, range(len(_FLOWS))), map(track_colour, range(len(_TRACKS)))
    return {
        name: [f"#{bytes(colour[::-1]).hex()}" for colour in colours]
        for name, colours in (("flows", flows), ("tracks", tracks))
    }
