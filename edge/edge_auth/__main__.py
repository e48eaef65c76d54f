import sys

from edge_auth.cli.main import main

sys.exit(main())
