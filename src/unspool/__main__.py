from unspool.cli.main import main

main()
