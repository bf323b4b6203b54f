from veilmine.cli import main

main()
