"""``nanni info``."""

from typing import Any

from nanni_port.cli.console import print_table, say
from nanni_port.cli.options import Model


def info(model: Model) -> None:
    """Show what a saved model holds: its classes, input, members and calibration."""
    from nanni_port.io.sample_format import SampleFormat
    from nanni_port.model.ensemble import KIND, read_model
    from nanni_port.model.members.base import convergence_warning
    from nanni_port.model.recipe import describe_recipe
    from nanni_port.store.files import stored_format

    arrays, meta = read_model(model)
    version, fusion, members = stored_format(model, KIND), meta["fusion"], meta["members"]
    if not fusion:
        probabilities = "none: this is a dissimilarity space with no classifier"
    elif fusion["temperature"] is None:
        probabilities = "none: the model has no calibration"
    else:
        probabilities = "calibrated on training samples that were held out"
    held = "no image and no name of a sample, and of each only a fingerprint"
    if any(name.endswith("svm/offset") for name in arrays):
        held = (
            "the features of the training samples that are its SVMs' support vectors. "
            "Small training images can be rebuilt from those, so share it as you would the data"
        )
    if version == 1:
        held += ". It holds small pictures of training images too, which saving it again drops"
    facts = {
        "Recipe": describe_recipe(meta["settings"]["preset"], meta["overrides"]),
        "Trained on": f"{meta['samples']:,} samples, with seed {meta['settings']['seed']}",
        f"{len(meta['classes'])} classes": ", ".join(map(str, meta["classes"])),
        "Input": SampleFormat.from_json(meta["sample_format"]).describe(),
        "Probabilities": probabilities,
        "Flags unfamiliar samples": "yes" if fusion and "novelty/span" in arrays else "no",
        "Repeats": _repeats(members),
        "File": f"format {version}, {model.stat().st_size / 1e6:,.1f} MB. It holds {held}",
    }
    for option, is_network in (("networks", True), ("members", False)):
        chosen = (
            each for each in members if each.get("custom") and ("network" in each) == is_network
        )
        if own := [notes.get("network", notes["name"]) for notes in chosen]:
            facts[f"Needs, by --{option}"] = ", ".join(dict.fromkeys(own))
    say("".join(f"{name}: {text}.\n" for name, text in facts.items()))

    def cells(number: int) -> list[str]:
        weights = sum(a.size for n, a in arrays.items() if n.startswith(f"{number}/network/"))
        prototypes, losses = arrays.get(f"{number}/prototypes"), arrays[f"{number}/losses"]
        return [
            members[number]["name"],
            f"{fusion['weights'][number]:.3g}" if fusion else "-",
            f"{weights:,}" if weights else "-",
            "-" if prototypes is None else str(prototypes.shape[1]),
            f"{losses[-20:].mean():.3f}" if len(losses) else "-",
        ]

    print_table(
        ["member", "weight", "parameters", "prototypes", "last loss"],
        map(cells, range(len(members))),
    )
    for message in filter(None, (convergence_warning(each["name"], each) for each in members)):
        say(message)


def _repeats(members: list[dict[str, Any]]) -> str:
    """Where the same training would give the same members."""
    if machines := [
        notes["machine"] for notes in members if "machine" in notes and not notes.get("arithmetic")
    ]:
        first = machines[0]
        return (
            f"on a machine like its own ({first['device']}; {first['processor']}; "
            f"{first['system']}; torch {first['versions']['torch']})"
        )
    revisions = {notes.get("arithmetic") for notes in members}
    if None in revisions or len(revisions) > 1:
        return "only with the earlier release that trained it"
    return f"bit for bit on any CPU, in arithmetic revision {revisions.pop()}"
