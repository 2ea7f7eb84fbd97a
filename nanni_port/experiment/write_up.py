"""A run's methods as a paragraph for a paper, with the works that it cites."""

# ruff: noqa: E501

from typing import Any

_WORKS = {
    "nanni2021": """@article{nanni2021,
  author = {Nanni, Loris and Minchio, Giovanni and Brahnam, Sheryl and Maguolo, Gianluca and Lumini, Alessandra},
  title = {Experiments of Image Classification Using Dissimilarity Spaces Built with {Siamese} Networks},
  journal = {Sensors}, volume = {21}, number = {5}, pages = {1573}, year = {2021}}""",
    "sanbiagio2013": """@inproceedings{sanbiagio2013,
  author = {San Biagio, Marco and Crocco, Marco and Cristani, Marco and Martelli, Samuele and Murino, Vittorio},
  title = {Heterogeneous Auto-Similarities of Characteristics ({HASC}): Exploiting Relational Information for Classification},
  booktitle = {ICCV}, year = {2013}}""",
    "chang2011": """@article{chang2011,
  author = {Chang, Chih-Chung and Lin, Chih-Jen},
  title = {{LIBSVM}: A Library for Support Vector Machines},
  journal = {ACM Transactions on Intelligent Systems and Technology}, volume = {2}, number = {3}, year = {2011}}""",
    "liu2022": """@inproceedings{liu2022,
  author = {Liu, Zhuang and others}, title = {A {ConvNet} for the 2020s}, booktitle = {CVPR}, year = {2022}}""",
    "oquab2023": """@misc{oquab2023,
  author = {Oquab, Maxime and others}, title = {{DINOv2}: Learning Robust Visual Features without Supervision},
  eprint = {2304.07193}, archiveprefix = {arXiv}, year = {2023}}""",
}
# A word in a member's name, what it stands for, and its source.
_PARTS = [
    ("hasc", "HASC", "sanbiagio2013"),
    ("convnext", "ConvNeXt", "liu2022"),
    ("dinov2", "DINOv2", "oquab2023"),
]


def write_up(summary: dict[str, Any], recipe: str) -> tuple[str, str]:
    """The paragraph and its BibTeX, from the content of ``results.json``."""
    members, settings = list(summary["members"]), summary["settings"]
    used = {key: name for word, name, key in _PARTS if word in " ".join(members).lower()}
    if summary["preset"] == "paper" and settings["networks"]:
        used["chang2011"] = "LIBSVM's solver"
    rule = "summed" if settings.get("fusion", "sum") == "sum" else "weighted on held-out samples"
    unit = f"{summary['n_groups']} groups" if summary["n_groups"] else "samples"
    low, high = (f"{100 * end:.1f}" for end in summary["interval"])
    listed = ", ".join(members) if len(members) <= 6 else f"{members[0]} to {members[-1]}"
    sentences = [
        f"{summary['n_samples']:,} samples in {len(summary['classes'])} classes were classified "
        f"with nanni_port {summary['versions']['nanni_port'] or 'of several releases'}, a port of "
        f"the Siamese dissimilarity spaces of Nanni et al. [nanni2021], under {recipe}, "
        f"from seed {settings['seed']}.",
        f"Its members were {listed}" + (f", and their scores were {rule}." if members[1:] else "."),
        f"They use {', '.join(f'{name} [{key}]' for key, name in used.items())}." if used else "",
        f"It was evaluated on {summary['protocol']}, and nothing was fitted on the tested samples.",
        f"Accuracy was {100 * summary['accuracy']:.1f}% (95% interval over {unit}, {low} to {high}).",
    ]
    return " ".join(filter(None, sentences)), "\n".join(_WORKS[key] for key in ["nanni2021", *used])
