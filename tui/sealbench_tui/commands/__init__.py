"""The headless commands. Each loads the harness only when it runs, so --help stays quick."""
