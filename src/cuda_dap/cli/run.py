"""`cuda-dap run`."""

from collections.abc import Sequence

from cuda_dap.headless.options import parse


def run(arguments: Sequence[str]) -> int:
    options = parse(arguments)  # A mistake in them is reported before the slow imports.
    import anyio

    from cuda_dap.headless import main, output

    return anyio.run(main.run, options, output.Console(2))
