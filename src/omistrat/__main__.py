"""The `omistrat` command, which Ctrl-C ends quietly even while it is still loading."""

import signal
import sys


def main() -> None:
    """Run the command line."""
    try:
        from omistrat.cli.process import tune_process

        tune_process()
        from omistrat.cli import app

        app.main()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
