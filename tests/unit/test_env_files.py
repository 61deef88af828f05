"""Reading the file that `envFile` names."""

import os

from hypothesis import given
from support.strategies import soup

from cuda_dap.config.envfile import read_env_file
from cuda_dap.system.errors import CudaDapError


@given(soup("A", "=", '"', "'", "\n", "\r", " ", "#", "export ", "unset ", "\\", "é"))
def test_env_files_are_read_or_refused_by_line(text):
    with open(os.memfd_create("env"), "wb", buffering=0) as file:
        file.write(text.encode())
        try:
            assert all(name and "=" not in name for name in read_env_file(f"/proc/self/fd/{file.fileno()}"))
        except CudaDapError as error:
            assert ", line " in str(error)
