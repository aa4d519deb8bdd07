"""`annotator app`. It imports little, so that the browser can load while the rest does."""

import json
import os
from dataclasses import asdict, replace
from typing import Annotated

import typer

from annotator.cli.options import Methods, ScoreFiles, Source, on_collection
from annotator.errors import InputError


@on_collection(without=("scheduler",), default="demo")
def app(
    source: Source,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8501.")] = None,
    address: Annotated[str, typer.Option(help="The address to listen on.")] = "localhost",
    methods: Methods = None,
    predictions: ScoreFiles = None,
) -> None:
    """Open the dashboard."""
    from annotator.ui.server import serve

    names: list[str] = []
    if source.name != "demo" or methods or predictions:
        from annotator.cli import named_methods
        from annotator.ui.session.shared import open_shared
        from annotator.ui.session.sources import with_saved
        from annotator.ui.session.transfer import typed_path

        # The server runs in this process, and so knows these methods.
        names = named_methods.of_specs(methods)
        # Bad input is reported here, before a server starts.
        path = source.name if source.name == "demo" else typed_path(source.name)
        options = with_saved(path, source.options).options
        try:
            shared = open_shared(path, options, original=source.original).result()
        except InputError:
            replace(source, name=path, options=options).open()  # Its message names the flags.
            raise
        names += named_methods.of_files(predictions, shared.now.collection)
    arguments = {
        "collection": source.name,
        "features": source.features,
        "options": asdict(source.options),
        "original": source.original,
        "methods": names,
    }
    os.environ["ANNOTATOR_APP"] = json.dumps(arguments, default=str)
    serve(address, port)
