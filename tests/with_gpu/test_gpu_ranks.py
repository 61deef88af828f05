"""Live kernels in the ranks of a job."""

import shutil

import pytest
from support.programs import mark, mpirun

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("launcher", [mpirun(2), ["torchrun", "--standalone", "--nproc-per-node", "2"]])
def test_a_kernel_in_each_of_two_ranks(job, build, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"needs {launcher[0]}")
    parent, children = job(mark("tour.cu", "call"), [0, 1], program=build("tour.cu"), launcher=launcher)
    for child in children.values():
        child.stopped()
        assert child.value("@block(1,1) @thread(5,2) i") == "229"
    assert [child.finish() for child in children.values()] == [0, 0]
    assert parent.finish() == 0
