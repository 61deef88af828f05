"""Our own request for the data of an array, from which a client can draw it."""

from cuda_dap.adapter import array_windows
from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.core.reading import Unreadable
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.whole_arrays import operands
from cuda_dap.protocol import cuda
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording


@request("cuda/array", reads_stop=True)
async def describe_array(session: Session, args: cuda.ArrayArguments) -> cuda.ArrayBody:
    snapshot, place = session.handles.stop.snapshot, session.handles.place(args.frame_id)
    shape = Shape.packed(*args.shape) if args.shape else None
    if shape and shape.size > limits.ARRAY_ELEMENTS:
        raise CudaDapError(f"An array may have at most {limits.ARRAY_ELEMENTS:,} elements.")
    try:
        array = await operands.of_watch(snapshot, place, args.expression, shape)
    except Unreadable as error:
        raise CudaDapError(wording.why_missing(error.missing)) from None
    return await array_windows.describe(snapshot.output, array, args, snapshot.debuggee.locate)
