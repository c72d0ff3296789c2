"""What the `memcurator` script runs. It imports nothing before it can catch Ctrl-C."""

_INTERRUPTED = 130


def main() -> None:
    try:
        from memcurator.daemon.cli import app

        app.main()
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED) from None
    except Exception as error:
        # Python and compiled libraries report an interrupted import as an error of another kind.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise SystemExit(_INTERRUPTED) from None
        raise
