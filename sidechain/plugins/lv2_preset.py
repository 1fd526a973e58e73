"""Writes an LV2 plugin's state as a preset bundle, which LV2 hosts find in the user's LV2 folder."""

import json
import re
from pathlib import Path

from sidechain import paths
from sidechain.errors import SidechainError

SUFFIX = ".lv2"
_MANIFEST = "manifest.ttl"
# Some versions of lilv use these in a state without declaring them.
_PREFIXES = {
    "atom": "http://lv2plug.in/ns/ext/atom#",
    "lv2": "http://lv2plug.in/ns/lv2core#",
    "pset": "http://lv2plug.in/ns/ext/presets#",
    "state": "http://lv2plug.in/ns/ext/state#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


def write(bundle: Path, state: bytes, *, overwrite: bool) -> None:
    """`state` is Turtle, as JUCE saves it. The preset is named after `bundle`."""
    manifest = paths.output_file(bundle / _MANIFEST, [".ttl"], overwrite=overwrite)
    if any(each.name != _MANIFEST for each in bundle.glob("[!.]*")):
        raise SidechainError(f"{bundle} holds other files, such as a plugin's. Choose another name.")
    header = "".join(f"@prefix {name}: <{uri}> .\n" for name, uri in _PREFIXES.items())
    header += f"\n<#preset> rdfs:label {json.dumps(bundle.stem, ensure_ascii=False)} .\n\n"
    # JUCE gives all of a plugin's states one URI, and hosts tell presets apart by theirs.
    body = re.sub(rb"(?m)^<[^>]*/savedState>", b"<#preset>", state, count=1)
    with paths.written_whole(manifest) as draft:
        draft.write_bytes(header.encode(errors="replace") + body)
