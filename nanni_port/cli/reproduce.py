"""``nanni reproduce``: a command for each published experiment."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Typer

from nanni_port.cli.console import note, percent, print_table, warn
from nanni_port.cli.options import grouped, threaded
from nanni_port.cli.reading import Folding, Sound, announce
from nanni_port.cli.reproduce_brodatz import brodatz
from nanni_port.cli.reproduce_omniglot import omniglot
from nanni_port.cli.running import Running, area, print_forecast
from nanni_port.cli.settings import Settings
from nanni_port.errors import import_extra

if TYPE_CHECKING:
    from nanni_port.experiment.results import Results
    from nanni_port.model.members import Member
    from nanni_port.model.recipe import Recipe
    from nanni_port.published.datasets import PaperSet

app = Typer(
    no_args_is_help=True,
    help="Run a published experiment, and print its figures beside those obtained.",
    context_settings={"token_normalize_func": str.lower},
)

_ROWS = (
    "\n\nEvery published row runs. --networks and --input narrow them, and leave out eCNN unless "
    "--cnns asks for it; --cnns none leaves out eCNN alone."
)
_HELP = {
    "inflar": "The paper on InfLar's laryngoscopy frames." + _ROWS,
    "rpe": "The paper on RPE's cell images." + _ROWS,
    "cat": "The paper on CAT's sounds, or on their altered twins." + _ROWS,
    "birdz": "The paper on BIRDz's sounds." + _ROWS,
    "lar": "The authors' fine-tuned ResNet-50 on LAR's tissue patches.\n\n"
    "--cnns chooses other CNNs. --networks or --preset adds Siamese members, and their fusion.",
}


def _command_for(name: str) -> Callable[..., None]:
    @grouped
    def command(
        running: Running,
        settings: Settings,
        reading: Folding,
        sound: Sound,
        path: Annotated[
            Path | None,
            Argument(metavar="PATH", help="The set, as published. --dry-run does not need it."),
        ] = None,
    ) -> None:
        from nanni_port.experiment.methods import ENSEMBLE, methods_of
        from nanni_port.experiment.plan import Plan
        from nanni_port.experiment.source import Source
        from nanni_port.published.datasets import SETS
        from nanni_port.published.reproduction import PROPOSED, Reproduction, with_wilcoxon

        wanted = SETS[name]
        recipe, members = _recipe_and_members(wanted, settings, remote=bool(running.scheduler))
        running.check()
        if recipe.cnns:
            import_extra("timm", "cnn")
        if running.dry_run and not (path and path.exists()):
            _forecast(wanted, recipe, members, running, settings.device)
            return
        if path is None:
            raise BadParameter("Only --dry-run can do without it.", param_hint="PATH")

        data = wanted.read(path, options := reading.options(sound.options()), recipe.seed)
        announce(data)
        differences = wanted.differences(data)
        for difference in differences:
            warn(f"This is not the paper's {wanted.name}. {difference.capitalize()}.")
        if data.groups is not None and not data.splits:
            differences.append("its folds keep groups together")
        plan = running.planned(Plan.checked(recipe, members, data, wanted.folds, as_published=True))
        note(f"Read as {plan.reading.format.describe()}.")
        is_whole = len(plan.splits) == len(plan.protocol.splits)
        reproduction = Reproduction(wanted, differences, () if is_whole else list(plan.splits))
        headline = PROPOSED if PROPOSED in methods_of(members) and not _adds(wanted) else ENSEMBLE

        def compared(results: "Results") -> dict[str, Any]:
            methods = with_wilcoxon(results.summary["methods"], headline)
            rows = reproduction.compared(recipe, members, methods)
            return {"methods": methods, "reproduction": rows}

        source = Source.of(path, running.out, options, folds=wanted.folds, published=name).to_json()
        summary = running.carry_out(plan, settings.device, source, compared, headline=headline)
        if summary:
            _print_comparison(summary["reproduction"])

    return command


for _name, _help in _HELP.items():
    app.command(_name, help=_help)(threaded(_command_for(_name)))
app.command()(threaded(brodatz))
app.command()(threaded(omniglot))


def _adds(wanted: "PaperSet") -> bool:
    """Whether Siamese members are an addition, as the set's published rows have none."""
    return wanted.rows["networks"] == "none"


def _recipe_and_members(
    wanted: "PaperSet", settings: Settings, remote: bool
) -> tuple["Recipe", list["Member"]]:
    """Every published row, or what the options narrow them to or add to them."""
    from nanni_port.published.reproduction import PRESET, Reproduction

    rows, is_whole = dict(wanted.rows), False
    if _adds(wanted):
        if settings.preset:
            del rows["networks"]
    elif settings.preset not in (None, PRESET):
        rows = {}
    elif settings.networks or settings.input:
        del rows["cnns"]
    else:
        is_whole = True
    recipe = settings.recipe(PRESET, remote, **rows, **wanted.options)
    return recipe, Reproduction(wanted).published_members(recipe) if is_whole else recipe.members


def _forecast(
    wanted: "PaperSet", recipe: "Recipe", members: list["Member"], running: Running, device: str
) -> None:
    """A dry run from the published counts alone."""
    from nanni_port.engine.devices import resolve_device
    from nanni_port.experiment.plan import chosen_folds
    from nanni_port.model.cost import Workload

    folds, test = chosen_folds(running.folds, wanted.folds), round(wanted.samples / wanted.folds)
    where = resolve_device("auto" if running.scheduler else device)
    sizes = wanted.channels, wanted.classes, wanted.samples - test, test
    note(f"No data was read: this plan is for {wanted.name} as published, with nothing yet done.")
    print_forecast(
        f"{wanted.samples} samples in {wanted.classes} classes; "
        f"{len(folds)} of {wanted.folds} folds; {recipe}",
        [
            (f"fold {fold}, {each}", each, None)
            for fold in folds * running.repeats
            for each in members
        ],
        Workload(*sizes, where, recipe.calibration(one_fold_suffices=True)),
        running.keep_gb,
    )


def _print_comparison(compared: dict[str, Any]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        shown = percent if row["measure"] == "accuracy" else area
        figures = [shown(row["published"]), shown(row["obtained"])]
        interval = " to ".join(map(shown, row["interval"] or ()))
        return [
            row["method"],
            row["table"],
            row["measure"],
            *figures,
            interval,
            row["verdict"] or "none",
        ]

    print()
    header = ["method", "table", "measure", "published", "obtained", "95% interval", "verdict"]
    if compared["rows"]:
        print_table(header, map(cells, compared["rows"]))
        print()
    for reason in compared["no_verdict_because"]:
        print(f"No verdict: {reason}.")
    for assumption in compared["assumptions"]:
        print(f"Assumed: {assumption}")
    if quoted := [f"{f['method']} {f['measure']} {f['printed']}" for f in compared["quoted"]]:
        print(f"Quoted from other papers, and not run: {'; '.join(quoted)}.")
