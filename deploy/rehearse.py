#!/usr/bin/env python3
"""Runs the Dockerfile's build, start and health check commands outside a container.

Each command is read from the Dockerfile. The build runs on a copy of the files that git tracks. The service gets
the image's variables, except that its data folder is a temporary one, and a free PORT as a platform would give it.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_SECONDS = 30


def instruction(name: str) -> str:
    """The arguments of the first instruction of that name, without its options."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    found = re.search(rf"^{name}(?:\s+--\S+)*\s+(.*)$", text, re.MULTILINE)
    if not found:
        raise SystemExit(f"The Dockerfile has no {name}.")
    return found[1]


def build(folder: Path) -> Path:
    for name in subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / name)
    # In place of the build's cache mount.
    (ROOT / "target").mkdir(exist_ok=True)
    (folder / "target").symlink_to(ROOT / "target")
    subprocess.run(instruction("RUN"), shell=True, cwd=folder, check=True)
    return folder / "taskyard"


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def list_tools(address: str, token: str) -> list[object]:
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(f"http://{address}/mcp", message, headers)) as response:
        return list(json.load(response)["result"]["tools"])


def run(binary: Path, folder: Path) -> None:
    shutil.copy(binary, folder / "taskyard")
    data, address = folder / "data", free_address()
    data.mkdir(mode=0o700)
    # Only root can become the image's user. Anyone else is unprivileged already.
    user = int(instruction("USER").split(":")[0]) if os.getuid() == 0 else None
    if user is not None:
        folder.chmod(0o755)
        shutil.chown(data, user)
    env = dict(pair.split("=", 1) for pair in shlex.split(instruction("ENV")))
    env |= {"PATH": str(folder), "TASKYARD_DATA_DIR": str(data), "PORT": address.rpartition(":")[2]}
    entrypoint = json.loads(instruction("ENTRYPOINT"))
    healthcheck = json.loads(instruction("HEALTHCHECK").removeprefix("CMD"))

    def healthy() -> bool:
        return subprocess.run(healthcheck, env=env, user=user, capture_output=True, check=False).returncode == 0

    with subprocess.Popen(entrypoint + json.loads(instruction("CMD")), env=env, user=user, cwd="/") as service:
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not healthy():
                if service.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit("The service did not become healthy.")
                time.sleep(0.1)
            token = subprocess.check_output([*entrypoint, "token", "--tenant", "acme"], env=env, user=user, text=True)
            tools = list_tools(address, token.strip())
            service.terminate()
            if not tools or service.wait(PATIENCE_SECONDS) != 0 or healthy():
                raise SystemExit("The service did not list its tools and then stop cleanly on SIGTERM.")
        finally:
            service.kill()
    print(f"The image's commands work: it started, passed its health check, listed {len(tools)} tools and stopped.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="skip the build and start this binary")
    binary = parser.parse_args().binary
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as image:
        run(binary or build(Path(source)), Path(image))


if __name__ == "__main__":
    main()
