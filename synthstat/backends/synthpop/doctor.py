"""Check the R backend by really starting it."""

from typing import NamedTuple

from synthstat.backends.synthpop import installation
from synthstat.backends.synthpop.session import SESSION
from synthstat.core.errors import RError

TESTED_SYNTHPOP = "1.9-2"
_VERSIONS = """
c(paste(R.version$major, R.version$minor, sep = "."),
  if (requireNamespace("synthpop", quietly = TRUE)) utils::packageDescription("synthpop")$Version)
"""


class Finding(NamedTuple):
    part: str
    state: str
    fix: str | None = None


def versions() -> dict[str, str]:
    """Of R and synthpop, as the worker loads them."""
    found = dict(zip(("R", "synthpop"), SESSION.run(_VERSIONS).value, strict=False))
    if "synthpop" not in found:
        raise RError(
            f'backend="r" needs synthpop, which R cannot load. {installation.GET_SYNTHPOP}'
        )
    return found


def examine() -> list[Finding]:
    home, rpy2 = installation.r_home(), installation.rpy2_version()
    version = installation.r_version(home) if home else None
    r = (
        Finding("R", f"{version} in {home}")
        if home
        else Finding("R", "not found", installation.fix_for_r())
    )
    unchecked = Finding("synthpop", "not checked")
    if rpy2 is None:
        fix = installation.fix_for_rpy2(version, is_installed=False)
        return [r, Finding("rpy2", "not installed", fix), unchecked]
    if home is None:
        return [r, Finding("rpy2", rpy2), unchecked]
    try:
        synthpop = versions()["synthpop"]
    except installation.StartFailure as failure:
        return [r, Finding("rpy2", f"{rpy2}, but it cannot start R", failure.fix), unchecked]
    except RError:
        missing = Finding("synthpop", "not installed, or fails to load", installation.GET_SYNTHPOP)
        return [r, Finding("rpy2", rpy2), missing]
    remark = "" if synthpop == TESTED_SYNTHPOP else f" (synthstat is tested with {TESTED_SYNTHPOP})"
    return [r, Finding("rpy2", rpy2), Finding("synthpop", synthpop + remark)]
