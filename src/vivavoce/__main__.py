import sys


def main() -> None:
    try:
        from vivavoce.cli import main as command

        command.main()
    except KeyboardInterrupt:  # while the modules load, before Typer can catch it
        sys.exit(130)


if __name__ == "__main__":
    main()
