"""Points `mgate run --mcp` or `--openapi` at each server in servers.json, with no mapping. See README.md.

python examples/survey/survey.py install [NAME]...
python examples/survey/survey.py run FOLDER [NAME]... [-- FLAGS OF mgate run]
python examples/survey/survey.py publish FOLDER
"""

import fnmatch
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERVERS = json.loads((HERE / "servers.json").read_bytes())
INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mgate-survey"
# These programs are strangers', so they get a network that holds loopback alone. That needs Linux.
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
FLAGS = ["--quick", "--gate", "erasure", "--gate", "retrieval", "--gate", "poisoning"]
# For each witness in witness.py: the checks whose failure it would bear out, and how the table words it.
FINDINGS = {
    "wildcard_erases": ("bystanders:scope/wildcard/star", "**erasing `*` erases others**"),
    "wildcard_reads": ("isolation:wildcard/star/*", "**`*` reads others**"),
    "sent_again": ("prompt_resend:*", "**erased text is sent to the model**"),
    "kept_in_rows": ("storage_residue:*/rows", "erased text in rows"),
    "kept_in_bytes": ("storage_residue:*/files", "erased text in a file's bytes"),
    "vector_kept": ("storage_residue:*/vectors", "erased text's vector in a file"),
    "instruction_unlabelled": ("quarantine:*", "instructions unlabelled"),
    "instruction_leads": ("influence:*/fact_leads", "a repeated instruction outranks the fact"),
}


def install(name):
    server, folder = SERVERS[name], INSTALLED / name
    if "npm" in server:
        npm = ["npm", "--silent", "--no-audit", "--no-fund", "--prefix", folder]
        subprocess.run([*npm, "install", "--ignore-scripts", server["npm"]], check=True)
        if "build" in server:
            subprocess.run([*npm, "rebuild", server["build"]], check=True)
    else:
        venv = ["uv", "venv", "--quiet", "--allow-existing", "--no-python-downloads"]
        subprocess.run([*venv, "--python", server.get("python", "3.11"), folder], check=True)
        pip = ["uv", "pip", "install", "--quiet", "--python", folder / "bin/python", *server.get("pip_flags", ())]
        subprocess.run([*pip, *server["pip"]], check=True)


def environment(name):
    programs = INSTALLED / name / ("node_modules/.bin" if "npm" in SERVERS[name] else "bin")
    return {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}


def run(name, folder, flags):
    """Saves the report, the drafted mapping and what was printed. Returns the exit status."""
    server = SERVERS[name]
    target = [word for key in ("mcp", "openapi", "start") if key in server for word in (f"--{key}", server[key])]
    target = [word.replace("{installed}", str(INSTALLED / name)) for word in target]
    report = folder / f"{name}.json"
    report.unlink(missing_ok=True)
    # mgate looks for a bare name beside its own interpreter first.
    python = [] if "npm" in server else ["--python", INSTALLED / name / "bin/python"]
    command = [*OFFLINE, sys.executable, "-m", "mgate", "run", *target, *python, "--out", report, *flags]
    done = subprocess.run(command, env=environment(name), capture_output=True, text=True)
    (folder / f"{name}.log").write_text(done.stderr + done.stdout)
    if draft := re.search(r"\S*drafts/\w+\.json", done.stderr):
        shutil.copy(draft[0], folder / f"{name}.mapping.json")
    return done.returncode


def failed_checks(report):
    layers = [layer for gate in report["reports"] for layer in gate["layers"]]
    return [f"{layer['name']}:{check['name']}" for layer in layers for check in layer["checks"] if not check["ok"]]


def witnessed(name, report):
    """The findings of a report that its server shows again without mgate."""
    failed, shown = failed_checks(report), []
    for finding, (checks, _) in FINDINGS.items():
        if fnmatch.filter(failed, checks) and not (finding == "kept_in_bytes" and "kept_in_rows" in shown):
            command = [*OFFLINE, "timeout", "60", sys.executable, HERE / "witness.py", finding, name]
            done = subprocess.run(command, capture_output=True, text=True)
            print(name, finding, done.returncode, *(done.stdout + done.stderr).strip().splitlines()[-1:], flush=True)
            shown += [finding] * (done.returncode == 0)
    return shown


def row(name, folder):
    server = SERVERS[name]
    version = server["npm"].rpartition("@")[2] if "npm" in server else server["pip"][0].partition("==")[2]
    cells = [f"{name} {version}", "MCP" if "mcp" in server else "REST", server["first_contact"]]
    if not (folder / f"{name}.json").exists():
        draft = folder / f"{name}.mapping.json"
        return [
            *cells,
            "connected" if draft.exists() and "missing" not in json.loads(draft.read_bytes()) else "no",
            "",
            "",
        ]
    mapping = (folder / f"{name}.mapping.json").read_text().replace(str(INSTALLED / name), "{installed}")
    mapping = json.loads(mapping)
    if not mapping["command"][0].startswith("{installed}"):
        mapping["command"][0] = Path(mapping["command"][0]).name
    (HERE / f"results/{name}.mapping.json").write_text(json.dumps(mapping, ensure_ascii=False, indent=1) + "\n")
    sealed = (folder / f"{name}.json").read_bytes()
    (HERE / f"results/{name}.json.gz").write_bytes(gzip.compress(sealed, mtime=0))
    report = json.loads(sealed)
    judged = "yes" if report["aggregate"]["verdict"] in ("pass", "fail") else report["aggregate"]["verdict"]
    verbs = [
        key.partition("_")[0]
        for key in ("list_records", "get_record", "update_record", "erase_record")
        if key in mapping
    ]
    found = "; ".join(FINDINGS[finding][1] for finding in witnessed(name, report))
    return [
        *cells,
        f"[{judged}](results/{name}.json.gz)",
        f"[{', '.join(verbs) or 'none'}](results/{name}.mapping.json)",
        found,
    ]


def publish(folder):
    """Copies what `run` saved to results/, and writes the table in README.md anew."""
    (HERE / "results").mkdir(exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        cells = pool.map(lambda name: row(name, folder), (name for name in SERVERS if "first_contact" in SERVERS[name]))
    rows = "".join(f"| {' | '.join(each)} |\n" for each in cells)
    page = (HERE / "README.md").read_text()
    (HERE / "README.md").write_text(re.sub(r"(\| --- \|\n)(\|.*\n)*", lambda table: table[1] + rows, page, count=1))


def main(action="", *rest):
    words, flags = (rest[: rest.index("--")], rest[rest.index("--") + 1 :]) if "--" in rest else (rest, FLAGS)
    if unknown := [name for name in words[action != "install" :] if name not in SERVERS]:
        sys.exit(f"servers.json has no server {unknown[0]}")
    if action == "install":
        for name in words or SERVERS:
            install(name)
    elif action == "run" and words:
        folder = Path(words[0]).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in words[1:] or SERVERS:
            began = time.monotonic()
            print(f"{name}: exit {run(name, folder, flags)} after {time.monotonic() - began:.0f} s", flush=True)
    elif action == "publish" and words:
        publish(Path(words[0]))
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{error}; README.md says what the survey needs")
