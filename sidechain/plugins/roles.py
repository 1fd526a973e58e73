"""Suggests what a parameter is for, where its label and unit make that obvious."""

import re

from sidechain.plugins.units.text import kind_of

_ENVELOPES = {"filter": r"filt|vcf|dcf|cutoff", "mod": r"\bmod|pitch|lfo|env ?[2-9]|eg ?[2-9]"}
_STAGES = {"attack": r"\b(attack|att|atk)\b", "decay": r"\b(decay|dec|dcy)\b", "release": r"\b(release|rel)\b"}

# The first that fits wins: a role, what the section and label must contain, and the kinds of unit that it may have.
_RULES: list[tuple[str, str, tuple[str, ...]]] = [
    ("lfo.rate", r"lfo.*(rate|freq|speed)", ("frequency", "tempo")),
    ("lfo.depth", r"lfo.*(depth|amount|amt)", ("percent",)),
    ("lfo.pitch", r"lfo.*pitch|vibrato(?!.*(rate|speed))", ("interval", "percent")),
    ("lfo.filter", r"lfo.*(filter|cutoff)|(vcf|filter) lfo", ("interval", "percent", "frequency")),
    ("lfo.level", r"lfo.*(level|amp|volume)|tremolo(?!.*(rate|speed))", ("level", "percent")),
    (
        "filter.cutoff",
        r"(?<!>)(?<!to )(cut ?off|(filter|vcf|dcf).*freq\w*)( freq\w*)?( \d+| ?\(.*\))?$",
        ("frequency", "percent"),
    ),
    ("filter.resonance", r"\breso(nance)?\b|\bres\b", ("percent", "level")),
    ("reverb.decay", r"reverb.*(time|decay)|rt60|decay time", ("time",)),
    *(
        (f"{envelope}.{stage}", rf"({owner}).*{pattern}", ("time", "percent"))
        for envelope, owner in _ENVELOPES.items()
        for stage, pattern in _STAGES.items()
    ),
    *(
        (f"{envelope}.sustain", rf"({owner}).*\bsus(tain)?\b", ("percent", "level"))
        for envelope, owner in _ENVELOPES.items()
    ),
    *((f"amp.{stage}", pattern, ("time", "percent")) for stage, pattern in _STAGES.items()),
    ("amp.sustain", r"\bsus(tain)?\b", ("percent", "level")),
    ("dynamics.threshold", r"thresh", ("level",)),
    ("dynamics.ratio", r"\bratio\b", ("ratio",)),
    ("dynamics.makeup", r"make ?-?up", ("level",)),
    ("delay.feedback", r"feedback", ("percent", "level")),
    ("delay.time", r"delay(?!.*pre).*time|^delay$", ("time",)),
    ("eq.frequency", r"\bfreq", ("frequency",)),
    ("drive.amount", r"\b(drive|saturation|distortion)$", ("percent", "level")),
    ("osc.detune", r"detune", ("interval", "percent")),
    ("stereo.width", r"(?<!pulse )(?<!band )\b(width|spread)$", ("percent",)),
    ("stereo.pan", r"\b(pan|balance)$", ("pan", "percent")),
    ("fx.mix", r"dry ?/ ?wet|wet ?/ ?dry|^(\w+ )?mix$(?<!osc mix)", ("percent",)),
    ("output.gain", r"\b(output|master|out) (gain|level|volume)$|\bvolume$", ("level", "percent")),
    ("input.gain", r"\b(input|in) (gain|level)$", ("level", "percent")),
]
ROLES = frozenset(role for role, _, _ in _RULES)


def folded(name: str) -> str:
    """`name` without the differences of case and separators that nobody means."""
    return " ".join(re.split(r"[\s_/:]+", name.strip().casefold()))


def suggest_role(label: str, section: str, unit: str) -> str | None:
    """A parameter with no unit may have any role."""
    label, section = folded(label), folded(section)
    # A section such as "Filter Envelope" tells whose "Attack" it is, but a plain "Filter" does not make a cutoff.
    text = f"{section} {label}" if re.search(r"env|lfo|\beg", section) and section not in label else label
    fitting = (
        role for role, pattern, kinds in _RULES if (not unit or kind_of(unit) in kinds) and re.search(pattern, text)
    )
    return next(fitting, None)
