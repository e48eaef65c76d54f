import sys

from edge_auth_tools.benchmark.cli import main

sys.exit(main())
