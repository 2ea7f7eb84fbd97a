"""The recipe of a saved model or run, from the settings that it recorded."""

from dataclasses import fields
from typing import Any

from nanni_port.errors import InputError
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.members import CnnMember
from nanni_port.model.options import architectures
from nanni_port.model.presets import PRESETS, Preset
from nanni_port.model.recipe import Recipe, make_recipe
from nanni_port.toolbox.clustering import TYPES
from nanni_port.training import BalancedBatches, RandomPairs

_OBJECTIVES = {"BalancedBatches": BalancedBatches(), "RandomPairs": RandomPairs()}
_OF_TRAINING = {"objective", "iterations", "batch_size", "learning_rate", "grad_decay"}
_OF_TRAINING |= {"grad_decay_sq", "epochs", "augment_cnns", "seed", "precision", "weights"}


def stored_recipe(settings: dict[str, Any], overrides: dict[str, Any], **given: Any) -> Recipe:
    """A record names the user's own code but never holds it, so that must be ``given`` again."""
    given = {name: value for name, value in given.items() if value is not None}
    options = {n: v for n, v in overrides.items() if n in {f.name for f in fields(Recipe)}}
    if "objective" in options:
        options["objective"] = _OBJECTIVES.get(options["objective"])
    own = {each.name: each for each in architectures(given.pop("networks", ()))}
    if "networks" in options:
        options["networks"] = [own.get(name, name) for name in options["networks"]]
    needs_code = {
        "members": bool(settings.get("members")),
        "objective": options.get("objective", True) is None,
        "clustering": options.get("clustering", "k-means") not in TYPES,
        "places365": bool(options.get("places365")),
    }
    if missing := [name for name, needs in needs_code.items() if needs and name not in given]:
        raise InputError(
            f"This was trained with {missing[0]} {overrides.get(missing[0])}, which is its "
            f"author's own. Supply it again, by --{missing[0]}."
        )
    preset = PRESETS.get(settings["preset"]) or Preset(
        given["members"], settings["fusion"], settings["published"], settings["preset"]
    )
    return make_recipe(preset, **options | given)


def recipe_on(model: Ensemble, **given: Any) -> Recipe:
    """The recipe that keeps a ``model``'s networks, and fits the rest as is ``given``."""
    given = {name: value for name, value in given.items() if value is not None}
    if fixed := sorted(given.keys() & (_OF_TRAINING | {"preset", "k", "input", "cnns"})):
        raise InputError(
            f"--from keeps the model's networks, so --{fixed[0].replace('_', '-')} cannot change."
        )
    if model.seen is None:
        raise InputError(
            "A model of format 1 does not know what its networks have seen, so no model made from "
            "it could be calibrated or tested honestly. Train again without --from."
        )
    overrides = dict(model.overrides)
    overrides.pop("objective", None)  # nothing is trained, so its code is not needed
    if not model.settings.get("members"):  # a preset's networks may have changed since
        overrides |= {name: model.settings[name] for name in ("networks", "k", "input")}
    recipe = stored_recipe(model.settings, overrides, **given)
    if any(isinstance(member, CnnMember) for member in recipe.members):
        raise InputError("A fine-tuned CNN has its classes built in, so --from cannot keep it.")
    if list(map(str, recipe.members)) != (names := [fitted.name for fitted in model.members]):
        raise InputError(f"--from needs the model's own members: {', '.join(names)}.")
    return recipe
