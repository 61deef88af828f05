"""What only one version of cuda-gdb says, and only on a GPU. The texts are from an H100 with driver 580."""

import pytest

from cuda_dap.mi import residency
from cuda_dap.mi.records import parse_fields


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        ("16776480 // Resident on GPU", "16776480"),
        ("{x = 1 // Resident on GPU, y = 2 // Resident on GPU} // Resident on GPU", "{x = 1, y = 2}"),
        (r"{34 '\"' // Resident on GPU, 34 '\"' // Resident on GPU}", """{34 '"', 34 '"'}"""),
        (r"\"caf\303\251 // Resident on GPU\" // Resident on GPU", '"café // Resident on GPU"'),
    ],
)
def test_values_lose_the_residency_note(sent, value):
    assert parse_fields(residency.clean_fields(f',value="{sent}",type="T"')) == {"value": value, "type": "T"}


def test_source_lines_keep_the_words_of_the_residency_note():
    line = "12\t    float *weights; // Resident on GPU\n"
    assert residency.clean_text(f"$1 = 3 // Resident on GPU\n{line}") == f"$1 = 3\n{line}"
