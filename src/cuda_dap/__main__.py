import sys

from cuda_dap.cli.main import main

sys.exit(main())
