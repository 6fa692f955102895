"""The `synthstat` command. It talks to people and computes nothing."""

import io
import signal
import sys
import threading
import warnings
from typing import Any

import click

import synthstat as ss
from synthstat.cli.check import check
from synthstat.cli.demo import demo
from synthstat.cli.describe import describe
from synthstat.cli.doctor import doctor
from synthstat.cli.evaluate import evaluate
from synthstat.cli.models import fit, sample
from synthstat.cli.recipes import init, run
from synthstat.cli.synthesize import synthesize


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # On Windows, redirected output has a code page, which may lack a letter of a name.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        if threading.current_thread() is not threading.main_thread():
            return super().main(*args, **options)
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as for Ctrl-C
        try:
            return super().main(*args, **options)
        finally:
            signal.signal(signal.SIGTERM, before)

    def invoke(self, ctx: click.Context) -> Any:
        """Notes are printed in full by each command, and errors as one message."""
        try:
            with warnings.catch_warnings(action="ignore", category=ss.SynthstatWarning):
                return super().invoke(ctx)
        except ss.SynthstatError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Try a smaller -k or -m.") from None


@click.group(
    cls=_Commands,
    commands=[check, demo, describe, doctor, evaluate, fit, init, run, sample, synthesize],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(ss.__version__, prog_name="synthstat")
def main() -> None:
    """Turn a confidential table into a synthetic one."""
