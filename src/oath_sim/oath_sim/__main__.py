import sys

from oath_sim.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
