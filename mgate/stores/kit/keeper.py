"""A script that runs a server until a file is removed or a process ends: keeper.py FILE PID USER_ID COMMAND..."""

import os
import subprocess
import sys
import time
from contextlib import suppress

_EXIT_SECONDS = 5


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError:
        return False
    return True


def keep(file: str, owner: int, user: int, command: list[str]) -> None:
    if user == os.geteuid():
        server = subprocess.Popen(command)
    else:
        server = subprocess.Popen(command, user=user, group=user, extra_groups=[])
    while server.poll() is None and os.path.exists(file) and _is_alive(owner):
        time.sleep(0.1)
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(_EXIT_SECONDS)
    server.kill()


if __name__ == "__main__":
    keep(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
