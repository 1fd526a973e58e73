"""From a model's name to a folder that faster-whisper can load, downloading and converting it once."""

import hashlib
import re
import tempfile
import threading
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from filelock import FileLock

from sidechain import paths
from sidechain.errors import SidechainError, unknown_name
from sidechain.progress import Progress, no_progress

DEFAULT_MODEL = "base"
_SIZES = ("tiny", "base", "small", "medium")
_NAMES = (*_SIZES, *(f"{size}.en" for size in _SIZES), "large-v2", "large-v3", "large-v3-turbo")
_ALIASES = {"large": "large-v3", "turbo": "large-v3-turbo"}
_PUBLISHED_FILES = ("config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json")
_HUB_FILES = [*_PUBLISHED_FILES, "model.safetensors", "model-*.safetensors", "model.bin", "vocabulary.*"]


def full_name(model: str | None) -> str:
    """A hub's owner/name, or a folder's absolute path."""
    name = (model or DEFAULT_MODEL).strip()
    if name.startswith("~") or Path(name).is_absolute():
        return str(paths.resolved(name))
    if re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", name, re.ASCII):
        return name
    size = name.lower().removeprefix("whisper-")
    if (size := _ALIASES.get(size, size)) not in _NAMES:
        problem = unknown_name("model", name, [*_NAMES, *_ALIASES])
        raise SidechainError(f"{problem} Or give a Hugging Face owner/name, or a folder's absolute path.")
    return f"openai/whisper-{size}"


def model_folder(model: str | None = None, progress: Progress = no_progress) -> Path:
    """A download cannot be interrupted, so one that is cancelled goes on behind, for the next call."""
    prepare = partial(_prepared, full_name(model), paths.private_folder(paths.home() / "models"))
    result: Future[Path] = Future()

    def run() -> None:
        try:
            result.set_result(prepare())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([result], timeout=0.2).done:
        progress(0)
    return result.result()


def _prepared(name: str, store: Path) -> Path:
    is_local = Path(name).is_absolute()
    files = sorted(Path(name).glob("model*.safetensors")) if is_local else []
    version = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr((name, version)).encode()).hexdigest()[:12]
    converted = store / f"{re.sub(r'[^A-Za-z0-9.-]', '_', Path(name).name)[:60]}-{digest}"
    with FileLock(f"{converted}.lock"):
        if converted.is_dir():
            return converted
        source = Path(name) if is_local else _downloaded(name)
        if missing := _missing(source):
            raise SidechainError(f"{name} is not a folder with a Whisper model: it lacks {', '.join(missing)}.")
        if (source / "model.bin").is_file():
            return source
        from sidechain.speech.conversion import convert

        try:
            with tempfile.TemporaryDirectory(dir=store) as scratch:
                (draft := Path(scratch, "model")).mkdir()
                convert(source, draft)
                draft.rename(converted)
        except Exception as error:  # the tokenizer's library raises nothing narrower
            raise SidechainError(f"Cannot convert the model {name}: {error}") from error
    return converted


def _missing(folder: Path) -> list[str]:
    is_converted = (folder / "model.bin").is_file()
    # With no tokenizer, faster-whisper would fetch one unasked.
    needed = ("config.json", "tokenizer.json", "vocabulary.*") if is_converted else _PUBLISHED_FILES
    missing = [name for name in needed if not any(folder.glob(name))]
    return missing + ["model.safetensors or model.bin"] * (not is_converted and not any(folder.glob("*.safetensors")))


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _missing(Path(config).parent):
            return Path(config).parent
        return Path(snapshot_download(name, allow_patterns=_HUB_FILES))
    except Exception as error:  # of the hub, its HTTP client or the disk
        raise SidechainError(
            f"Cannot download the model {name} from Hugging Face: {' '.join(str(error).split())[:200]} "
            "Check the name and the connection, or give `model` as a folder."
        ) from error
