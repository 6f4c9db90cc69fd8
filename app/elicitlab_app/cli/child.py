"""A command's own service in a child process, for when the command calls a team's code.

The engine holds BLAS to one thread, and that holds for a whole process.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from elicitlab_app.cli.exits import Exit, Stopped, exit_codes


@contextmanager
def service_in_child() -> Iterator[tuple[str, str]]:
    """Yields its URL and token. It ends with the command, even if the command is killed."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],  # -P: no file of the team's hides a library
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,  # it must outlive Ctrl-C, to cancel the experiment
    )
    try:
        assert child.stdout
        if not (line := child.stdout.readline()):
            code = Exit.BAD_INPUT if child.wait() == Exit.BAD_INPUT else Exit.SERVICE_ERROR
            raise Stopped("error: the command's own service did not start", code)
        url, token = line.split()
        yield url, token
    finally:
        child.communicate("\n")  # closing the pipe would not do: a team's fork may hold it open


def _serve() -> None:
    from elicitlab_app.server import embedded_service

    with exit_codes(), embedded_service(for_command=True) as service:
        print(service.url, service.token, flush=True)
        sys.stdin.readline()


if __name__ == "__main__":
    _serve()
