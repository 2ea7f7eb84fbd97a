"""``nanni oneshot train``, ``evaluate`` and ``classify``."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from nanni_port.cli.console import note, percent, print_predictions, print_table, warn
from nanni_port.cli.options import BatchSize, Device, Iterations, Precision, Seed, grouped, threaded
from nanni_port.cli.reading import Labelling
from nanni_port.progress import duration

app = Typer(no_args_is_help=True, help="Recognise characters from one example each.")

Characters = Annotated[
    Path, Argument(metavar="DATA", help="Omniglot's folder, or any alphabet/character/ folders.")
]
Model = Annotated[
    Path | None,
    Option("--model", metavar="MODEL", help="[default: the one trained on Omniglot]"),
]


@app.command()
@threaded
@grouped
def train(
    data: Characters,
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    reading: Labelling,
    preset: Annotated[str, Option(metavar="NAME", help="quick or paper.")] = "quick",
    iterations: Iterations = None,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    device: Device = "auto",
    precision: Precision = "float32",
) -> None:
    """Train the Siamese capsule network. Of Omniglot, it takes the background alphabets only."""
    from nanni_port.data.labels import check_class_sizes
    from nanni_port.engine.devices import resolve_device, storage_dtype
    from nanni_port.oneshot.ink import as_drawings
    from nanni_port.oneshot.model import KIND
    from nanni_port.oneshot.omniglot import read_characters
    from nanni_port.oneshot.presets import objective_for
    from nanni_port.store.checkpoints import FileCheckpoint
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.files import check_writable, digest
    from nanni_port.store.workspace import stopped_work, workspace
    from nanni_port.training.objective import Attempt

    objective = objective_for(preset, iterations, batch_size)
    attempt = Attempt(seed, resolve_device(device), precision)
    storage_dtype(precision, attempt.device)
    characters = read_characters(data, "background", reading.options())
    labels, count = characters.labels, len(characters.classes)
    check_class_sizes(labels)
    check_writable(out, KIND)
    drawings = as_drawings(characters.images, objective.redrawn)
    key = digest({"x": drawings}, [asdict(objective), seed, precision, labels.tolist()])
    with workspace(out, KIND, key) as work:
        note(
            f"Preset {preset}: {objective.iterations} iterations, "
            f"on {len(drawings)} drawings of {count} characters.\n"
            f"Estimated time: {duration(objective.seconds(attempt, count))}."
        )
        attempt = attempt._replace(checkpoint=FileCheckpoint(work / key, key=key))
        kept = write_keeping(out, objective.fit(drawings, labels, attempt).save)
    for line in filter(None, [kept, stopped_work(out)]):
        note(line)
    note(f"Saved {out}")


@app.command()
@threaded
@grouped
def evaluate(
    data: Characters,
    reading: Labelling,
    model: Model = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write results.json and the plot accuracy.png.")
    ] = None,
    runs: Annotated[
        Path | None, Option(metavar="PATH", help="Lake's runs [default: all_runs in DATA].")
    ] = None,
    trials: Annotated[int, Option(min=2, metavar="N", help="Trials for each task.")] = 2000,
    seed: Seed = 0,
    device: Device = "auto",
) -> None:
    """Measure verification, N-way and n-shot accuracy. Of Omniglot, on the evaluation alphabets."""
    from nanni_port.experiment import oneshot as evaluation
    from nanni_port.oneshot.model import OneShotModel
    from nanni_port.oneshot.omniglot import find_runs, read_characters, read_runs
    from nanni_port.store.earlier import publish
    from nanni_port.store.run_folder import claimed, write_json

    trained, options = OneShotModel.load(model, device), reading.options()
    characters = read_characters(data, "evaluation", options)
    runs = runs or find_runs(data)
    official = read_runs(runs, options) if runs else None
    if seen := set(characters.classes) & set(trained.characters):
        warn(f"The model was trained on {len(seen)} of these characters, so this is no fair test.")

    names = ["results.json", "accuracy.png"]
    with claimed(out, "one-shot evaluation", names) if out else nullcontext():
        results = evaluation.evaluate(trained, characters, trials, seed)
        if official:
            results.append(evaluation.evaluate_runs(trained, *official))
        print_table(
            [
                "task",
                "ways",
                "shots",
                "trials",
                "accuracy %",
                "95% interval",
                "nearest neighbour %",
            ],
            (
                [
                    r.task,
                    *(str(count or "-") for count in (r.ways, r.shots, r.trials)),
                    percent(r.accuracy),
                    " to ".join(map(percent, r.interval)),
                    percent(r.nearest_neighbour),
                ]
                for r in results
            ),
        )
        if out:
            from nanni_port.experiment.oneshot_plot import plot_against_ways

            tasks = [asdict(result) | {"interval": result.interval} for result in results]
            summary = {"model": trained.settings, "seed": seed, "tasks": tasks}
            writers = {
                names[0]: lambda path: write_json(path, summary),
                names[1]: lambda path: plot_against_ways(results, path),
            }
            if kept := publish(out, writers):
                note(kept)
    note(f"Wrote {out / names[1]}" if out else "For a plot against N, add --out DIR.")


@app.command()
@threaded
@grouped
def classify(
    support: Annotated[Path, Argument(metavar="SUPPORT", help="A folder for each class.")],
    queries: Annotated[list[str], Argument(metavar="QUERY...", help="Drawings, or folders.")],
    reading: Labelling,
    model: Model = None,
    device: Device = "auto",
) -> None:
    """Name each drawing after the class of SUPPORT that it matches best. Prints CSV."""
    from nanni_port.io.dataset import read_dataset, read_samples
    from nanni_port.oneshot.classifier import OneShotClassifier

    references = read_dataset(support, reading.options())
    samples = read_samples(queries, reading.options())
    classifier = OneShotClassifier(model, device).fit(references.images, references.labels)
    scores = classifier.class_scores(samples.images)[:, references.classes.argsort().argsort()]
    print_predictions(samples.names, references.classes, scores)
