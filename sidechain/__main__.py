from sidechain.cli import main

main()
