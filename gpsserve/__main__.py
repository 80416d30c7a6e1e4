from gpsserve.cli.main import main

main()
