"""The rows of a table of results: each network, and every fusion that its members allow."""

from collections.abc import Sequence

from nanni_port.model.members import Member
from nanni_port.networks.cnn import ECNN
from nanni_port.networks.toolbox import FUSIONS

ENSEMBLE = "ensemble"

# The paper's fusions: each is the sum of the rows that it lists.
_FUSIONS = {
    f"{name} {view}": [f"{network} {view}" for network in networks]
    for view in ("hasc", "raw")
    for name, networks in FUSIONS.items()
} | {"F_NN6 hasc + F_NN6 raw": ["F_NN6 hasc", "F_NN6 raw"]}
for suffix in ("", " hasc"):
    for name, cnns in (("eCNN (three networks)", ECNN[:3]), ("eCNN", ECNN)):
        _FUSIONS[name + suffix] = [cnn + suffix for cnn in cnns]
        for siamese in ("F_NN6 hasc", "F_NN8 hasc"):
            _FUSIONS[f"{siamese} + {name}{suffix}"] = [siamese, name + suffix]


def methods_of(members: Sequence[Member]) -> dict[str, list[Member]]:
    """Named as in `nanni_port.published.figures.Figure.row`. The last is all the members."""
    rows: dict[str, list[Member]] = {}
    families: dict[str, list[Member]] = {}
    for member in members:
        rows.setdefault(member.row, []).append(member)
        families.setdefault(member.family, []).append(member)
    for name, parts in _FUSIONS.items():
        if set(parts) <= set(rows):
            rows[name] = [member for part in parts for member in rows[part]]
    if len(families) > 1:
        rows |= {name: own for name, own in families.items() if own not in rows.values()}
    return rows | {ENSEMBLE: list(members)}
