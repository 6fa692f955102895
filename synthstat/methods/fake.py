"""Made-up names, addresses and numbers."""

from dataclasses import KW_ONLY, dataclass

from synthstat.core.errors import PlanError, suggestion
from synthstat.methods.base import MethodBase
from synthstat.methods.special import Fresh
from synthstat.methods.traits import Role
from synthstat.personal.words import faker

_KINDS = (
    *("name", "first_name", "last_name", "email", "phone_number", "address", "street_address"),
    *("city", "postcode", "company", "job", "user_name", "ssn", "passport_number", "iban", "bban"),
    *("swift", "credit_card_number", "vat_id", "license_plate", "ipv4", "uuid4"),
)


@dataclass(frozen=True)
class Fake(MethodBase):
    """Replace a personal field with made-up values, which never equal a real identifier.

    Parameters
    ----------
    kind
        "name", "first_name", "last_name", "email", "phone_number", "address", "street_address",
        "city", "postcode", "company", "job", "user_name", "ssn" (the national number),
        "passport_number", "iban", "bban", "swift", "credit_card_number", "vat_id",
        "license_plate", "ipv4" or "uuid4".
    locale
        The country and language, such as "de_DE". By default it is that of the real names if the
        table has any, and otherwise "en_GB".
    """

    kind: str
    _: KW_ONLY
    locale: str | None = None
    role = Role.IDENTIFIER
    traits = Fresh.traits

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise PlanError(f"`Fake` has no kind {self.kind!r}. {suggestion(self.kind, _KINDS)}")
        if self.locale is not None and not hasattr(faker(self.locale), self.kind):
            raise PlanError(f"The locale {self.locale!r} has no {self.kind!r}. Choose another.")
