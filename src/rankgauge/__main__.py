from rankgauge.cli import main

main()
