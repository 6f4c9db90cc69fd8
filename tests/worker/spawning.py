"""The `elicitlab` command, with pool processes that are spawned and not forked, as on macOS."""

import billiard

from elicitlab_app.cli import main

if __name__ == "__main__":
    billiard.set_start_method("spawn")
    main()
