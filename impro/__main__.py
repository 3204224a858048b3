from impro.cli.main import main

main()
