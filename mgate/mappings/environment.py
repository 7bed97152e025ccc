"""The variables that a server starts with, beyond those that its mapping names."""

from __future__ import annotations

import os
import re
import site
import sys
from pathlib import Path

# A server gets few variables, so that none can point it at the user's real data.
_BASICS = "PATH|PATHEXT|HOME|USER|LOGNAME|SHELL|TERM|LANG|LC_.*|TZ|TMPDIR|TEMP|TMP|SYSTEMROOT|USERPROFILE|APPDATA"
_TOOLS = "(NPM_CONFIG|UV|PIP|PIPX|COREPACK)_.*|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE"
_PROXIES = "(HTTPS?|ALL|NO)_PROXY"
# So that a command such as npx or uvx runs what is installed, and fetches nothing.
_OFFLINE = {"npm_config_offline": "true", "UV_OFFLINE": "1", "PIP_NO_INDEX": "1", "HF_HUB_OFFLINE": "1"}


def base_environment(home: Path | None, *, online: bool) -> dict[str, str]:
    """With `home`, HOME moves there, and package managers are told where their own files still are."""
    passed = re.compile("|".join([_BASICS, _TOOLS, _PROXIES] if online else [_BASICS, _TOOLS]), re.I)
    environment = {name: value for name, value in os.environ.items() if passed.fullmatch(name)}
    if home:
        environment.update(dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), str(home)))
        environment.update(tool_places())
    return environment if online else {**environment, **_OFFLINE}


def tool_places() -> dict[str, str]:
    """Each variable that names a package or version manager's cache or settings: the user's value, or its default."""
    home = Path.home()
    local, roaming = (Path(os.environ.get(name) or home) for name in ("LOCALAPPDATA", "APPDATA"))
    windows = sys.platform == "win32"
    cache = local if windows else Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    config = roaming if windows else Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    data = roaming if windows else Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    defaults = {
        "npm_config_cache": local / "npm-cache" if windows else home / ".npm",
        "npm_config_userconfig": home / ".npmrc",
        "UV_CACHE_DIR": cache / "uv/cache" if windows else cache / "uv",
        "UV_CONFIG_FILE": config / "uv/uv.toml",
        "UV_PYTHON_INSTALL_DIR": data / "uv/python",
        "UV_TOOL_DIR": data / "uv/tools",
        "PIP_CACHE_DIR": cache / "pip",
        "PIP_CONFIG_FILE": config / ("pip/pip.ini" if windows else "pip/pip.conf"),
        "PIPX_HOME": data / "pipx",
        "PYTHONUSERBASE": Path(site.getuserbase()),
        "HF_HUB_CACHE": Path(os.environ.get("HF_HOME") or cache / "huggingface") / "hub",
        "PYENV_ROOT": home / ".pyenv",
        "VOLTA_HOME": home / ".volta",
        "ASDF_DATA_DIR": home / ".asdf",
        "MISE_DATA_DIR": data / "mise",
        "CARGO_HOME": home / ".cargo",
        "RUSTUP_HOME": home / ".rustup",
        "GOPATH": home / "go",
    }
    # A cache that is not there yet is named too. Otherwise each gate would fetch anew, into the scanned folder.
    places = {name: str(path) for name, path in defaults.items() if "cache" in name.lower() or path.exists()}
    given = {name.lower(): value for name, value in os.environ.items()}
    return {**places, **{name: given[name.lower()] for name in defaults if given.get(name.lower())}}
