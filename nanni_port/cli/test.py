"""``nanni test``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nanni_port.cli.applying import Applying
from nanni_port.cli.console import note
from nanni_port.cli.options import Model, command_line, grouped
from nanni_port.cli.reading import Data, Folding, announce
from nanni_port.cli.running import print_summary


@grouped
def test(
    model: Model,
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="The run folder.")],
    applying: Applying,
    reading: Folding,
) -> None:
    """Score a saved model on labelled data, and write the same run folder as `nanni evaluate`."""
    from nanni_port.experiment.run import NAMES, write_results
    from nanni_port.experiment.source import Source
    from nanni_port.experiment.testing import results_of_model
    from nanni_port.io.dataset import read_dataset
    from nanni_port.store.run_folder import EVALUATION, check_claimable, claimed

    check_claimable(out, EVALUATION, NAMES)
    ensemble = applying.load(model)
    whole = read_dataset(data, options := reading.options())
    announce(whole)
    samples = whole.test_part()
    if len(samples) < len(whole):
        note(f"Testing on the {len(samples)} test samples of {data}.")
    results = results_of_model(ensemble, samples)
    for line in results.facts["notes"]:
        note(line)
    source = Source.of(data, out, options, model=model).to_json()
    summary = results.summary | {"command": command_line.get(), "source": source}
    with claimed(out, EVALUATION, NAMES):
        kept = write_results(out, results, summary)
    print_summary(summary | {"warnings": []}, out, kept)  # loading has given them
