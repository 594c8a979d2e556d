from sealbench_tui.cli import main

main()
