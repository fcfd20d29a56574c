from waggle_cli.main import main

main()
