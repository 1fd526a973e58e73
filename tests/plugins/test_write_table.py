"""The GCF table of set_params, as models and people type it."""

import pytest

from sidechain.errors import SidechainError
from sidechain.plugins.requests import Write
from sidechain.plugins.write_table import read_writes


@pytest.mark.parametrize(
    ("table", "write"),
    [
        ("My patch\n```gcf\n## params [1]{id,text}\nCutoff|2 kHz\n```", Write("Cutoff", text="2 kHz")),
        ("## [1]{id,choice}\n1.10 | 1.50", Write("1.10", choice="1.50")),
        ("## params [1]{id,normalized}\n3|0,5", Write("3", normalized=0.5)),
        ("## params [1]{id,normalized}\n3|0.50", Write("3", normalized=0.5)),
        ('## params [1]{id,real}\n"A | B"|2', Write("A | B", 2)),
        ("## params [1]{id,real}\nGCF level|2", Write("GCF level", 2)),
    ],
)
def test_a_row_keeps_its_meaning(table, write):
    assert read_writes(table) == [write]


@pytest.mark.parametrize("count", [1, 3])
def test_no_row_is_lost_to_a_wrong_count(count):
    with pytest.raises(SidechainError, match=rf"says \[{count}\], but 2 rows"):
        read_writes(f"## params [{count}]{{id,real}}\nGain|1\nA=B|2")
