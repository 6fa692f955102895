"""One thing that a check of the input has found."""

from dataclasses import dataclass, field

from synthstat.core.types import Name
from synthstat.rules import Rule


@dataclass(frozen=True)
class Finding:
    """The `evidence` is in counts. `action` is the option or rule that acts on the finding.

    The same is held as a `rule`, or as `values`: missing codes, or the names that an option takes.
    """

    column: Name
    kind: str
    evidence: str
    action: str
    is_certain: bool
    rule: Rule | None = None
    values: tuple[object, ...] = field(default=())


def in_rows(exceptions: int, rows: int) -> str:
    return f"in {rows - exceptions:,} of {rows:,} rows" if exceptions else f"in all {rows:,} rows"
