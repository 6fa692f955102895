"""`synthstat doctor`."""

import click

import synthstat as ss


@click.command()
def doctor() -> None:
    """Check R, rpy2 and synthpop, which only the R backend needs. Exits with 1 if it cannot run."""
    from synthstat.backends.synthpop.doctor import examine

    findings = examine()
    click.echo(f"{'synthstat':<10} {ss.__version__}; the native backend needs nothing more")
    for part, state, fix in findings:
        click.echo(f"{part:<10} {state}" + (f"\n{'':<10} {fix}" if fix else ""))
    is_ready = not any(finding.fix for finding in findings)
    click.echo(f"The R backend is {'ready' if is_ready else 'not ready'}.")
    raise SystemExit(not is_ready)
