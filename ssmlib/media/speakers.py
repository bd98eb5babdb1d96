"""Keeping each channel on its speaker, in containers that order or name them differently."""

from collections.abc import Iterator

import av

_WAV_ORDER = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR"
_BITS = {name: bit for bit, name in enumerate(_WAV_ORDER.split())}
_OTHER_SURROUND = {"SL": "BL", "SR": "BR", "BL": "SL", "BR": "SR"}
# Vorbis I, section 4.3.9. More channels have no speakers.
_VORBIS = {
    3: "FL FC FR",
    4: "FL FR BL BR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}
_WITHOUT_LFE = {3: "3.0", 4: "4.0", 5: "5.0", 6: "6.0", 7: "7.0", 8: "octagonal"}


def names(layout: str) -> list[str]:
    """Each channel's speaker, or none if the layout gives only their number."""
    found = [channel.name for channel in av.AudioLayout(layout).channels]
    return [] if {"NONE", "UNK", "UNSD"} & set(found) else found


def _other_surround(speakers: list[str]) -> list[str]:
    """A single pair of surround speakers is called side in some formats and back in others."""
    return speakers if {"SL", "BL"} <= set(speakers) else [_OTHER_SURROUND.get(one, one) for one in speakers]


def order(own: list[str], wanted: list[str]) -> list[int] | None:
    """Which channel belongs to each of the `wanted` speakers, or None if they are other speakers."""
    for speakers in (own, _other_surround(own)):
        if sorted(speakers) == sorted(wanted):
            return list(range(len(own))) if speakers == wanted else [*map(speakers.index, wanted)]
    return None


def layouts_to_try(layout: str, channels: int, lossy: bool) -> Iterator[str]:
    """Best first. Channels with no names get some only where a format insists."""
    if speakers := names(layout):
        yield layout
        for option in (speakers, _other_surround(speakers)) if set(speakers) <= set(_BITS) else ():
            yield "+".join(sorted(option, key=_BITS.__getitem__))
    yield f"{channels} channels"
    if not speakers and lossy and channels in _WITHOUT_LFE:
        yield _WITHOUT_LFE[channels]  # a microphone taken for the LFE would lose all but its bass
    if channels <= (2 if speakers else 8):
        yield f"{channels}c"


def for_wav(layout: str, channels: int) -> tuple[int, list[int]]:
    """The channel mask, which is 0 if WAV has no names for these speakers, and the order."""
    speakers = names(layout)
    if not speakers or not set(speakers) <= set(_BITS) or len(set(speakers)) < channels:
        return 0, list(range(channels))
    return sum(1 << _BITS[name] for name in speakers), sorted(
        range(channels), key=lambda one: _BITS[speakers[one]]
    )


def for_vorbis(layout: str, channels: int) -> list[int] | None:
    """The order, or None if Vorbis has other speakers for this many channels."""
    if channels not in _VORBIS:
        return list(range(channels))
    wanted = _VORBIS[channels].split()
    return order(names(layout) or sorted(wanted, key=_BITS.__getitem__), wanted)
