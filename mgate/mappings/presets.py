"""Which mapping file the options `preset` and `mapping` name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from mgate.adapters.base import SetupError


def chosen_mapping(options: Mapping[str, str], presets: Path, page: str) -> Path:
    """`presets` is the folder of the adapter's presets, and `page` the one that explains them."""
    if ("preset" in options) == ("mapping" in options):
        raise SetupError(f"give one of -o preset=NAME and -o mapping=FILE; see {page}")
    if "mapping" in options:
        return Path(options["mapping"]).expanduser()
    name, known = options["preset"], sorted(path.stem for path in presets.glob("*.json"))
    if name not in known:
        raise SetupError(f"there is no preset {name!r}; the presets are {', '.join(known)}")
    return presets / f"{name}.json"
