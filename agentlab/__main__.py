import sys

from agentlab.cli.main import main

sys.exit(main())
