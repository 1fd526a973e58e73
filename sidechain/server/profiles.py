"""Sets of tools for one kind of work. A model pays for every listed tool on every turn."""

import re

from sidechain.errors import unknown_name
from sidechain.server.toolkit import Tool
from sidechain.server.tools import (
    TOOLS,
    composer,
    ears,
    editor,
    live,
    mastering,
    patches,
    plugins,
    projects,
    renders,
    sharing,
    speech,
)


def _names(*sets: list[Tool]) -> str:
    return " ".join(tool.name for each in sets for tool in each)


_EARS = "analyze_audio compare_audio view_audio"
_PARAMS = "list_plugins load_plugin unload_plugin list_params get_param describe_param set_param set_params"

PROFILES = {
    "full": _names(TOOLS),
    "plugins": f"{_names(plugins.tools, renders.tools, live.tools, patches.tools, sharing.tools)} {_EARS}",
    "editing": f"{_names(projects.tools, editor.tools, mastering.tools, speech.tools)} {_EARS} {_PARAMS} "
    "edit_chain tune_param save_state load_state list_states",
    "mastering": _names(mastering.tools, ears.tools),
    "transcription": f"{_names(speech.tools)} analyze_audio open_project import_audio get_project save_project undo "
    "export_audio export_labels",
    "composing": f"{_names(composer.tools, ears.tools, mastering.tools)} {_PARAMS}",
    "minimal": "list_plugins load_plugin list_params set_param render_and_measure tune_param analyze_audio",
}


def tools_of(profile: str) -> list[Tool]:
    """For a profile's name, with any tools to add or leave out: "editing,+tune_params,-transport"."""
    words = [word.lower() for word in re.split(r"[,\s]+", profile) if word]
    bases = [word for word in words if word[0] not in "+-"] or ["full"]
    names = {"job_status"}
    for base in bases:
        if base not in PROFILES:
            raise unknown_name("profile", base, PROFILES)
        names |= set(PROFILES[base].split())
    for sign, name in ((word[0], word[1:]) for word in words if word[0] in "+-"):
        if name not in PROFILES["full"].split():
            raise unknown_name("tool", name, PROFILES["full"].split())
        names = names | {name} if sign == "+" else names - {name}
    return [tool for tool in TOOLS if tool.name in names]
