"""Settle which columns are personal, what the models see of them, and how they are made up."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from synthstat.core.data.codecs import Codec, Labels, Numbers
from synthstat.core.data.spelling import on_a_scale, packed_dates
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note, caution
from synthstat.core.seeds import salt_of
from synthstat.core.types import Array, Name
from synthstat.core.units import FEW, count_units
from synthstat.methods.base import MethodBase
from synthstat.methods.fake import Fake
from synthstat.methods.special import Fresh, Keep
from synthstat.methods.traits import Role
from synthstat.personal.fields import Field
from synthstat.personal.patterns import Taken
from synthstat.personal.people import Naming
from synthstat.personal.recognition import Kind, Values, as_text
from synthstat.personal.repeats import units_in
from synthstat.personal.stand_ins import STAND_INS, Postcodes, Texts
from synthstat.plan.settings import Settings

_FROM_LISTS = (Kind.FORENAME, Kind.SURNAME, Kind.NAME, Kind.EMAIL, Kind.ADDRESS, Kind.COMPANY)
_TREATMENTS = {
    Kind.POSTCODE: "It holds postcodes. Districts are modelled, and the rest made up.",
    Kind.TEXT: "It is free text. Rare texts are composed anew from common words.",
}
_NOTICEABLE = 0.02  # the share of rows that repeat


@dataclass(frozen=True, repr=False)
class MadeUp:
    """What is invented once the models have drawn their columns."""

    fields: Mapping[Name, Field | None] = field(default_factory=dict)  # None for row numbers
    stand_ins: Mapping[Name, Postcodes | Texts] = field(default_factory=dict)
    naming: Naming = field(default_factory=Naming)
    salt: int = 0  # of the original's cells, which some saved models lack

    @property
    def secret(self) -> int:
        """Whoever could repeat the draws would see where a real value was avoided."""
        parts = (*self.fields.values(), *self.stand_ins.values())
        return self.salt or salt_of(part.taken.hashes for part in parts if part)

    @staticmethod
    def as_one(parts: Sequence["MadeUp"]) -> list["MadeUp"]:
        """Let the parts of a table share their secret, and avoid the real values of every part."""
        fields = {
            name: Field.as_one([own for part in parts if (own := part.fields[name])])
            for name in parts[0].fields
        }
        taken = {
            name: Taken.joined(p.stand_ins[name].taken for p in parts if name in p.stand_ins)
            for name in {name for part in parts for name in part.stand_ins}
        }
        salt = sum(part.secret for part in parts)
        return [
            MadeUp(
                {name: each[i] for name, each in fields.items()},
                {name: replace(one, taken=taken[name]) for name, one in part.stand_ins.items()},
                part.naming,
                salt,
            )
            for i, part in enumerate(parts)
        ]

    def salted(self, codecs: Mapping[Name, Codec]) -> "MadeUp":
        if not (self.fields or self.stand_ins):
            return self
        return replace(self, salt=self.secret ^ salt_of(c.cells.values for c in codecs.values()))


class PersonalColumns:
    """It changes `codecs` in place, where the models are to see something else than the cells.

    `identifiers` has the method of each, and `odd_texts` the cells such as "refused" among numbers.
    """

    def __init__(self, codecs: dict[Name, Codec], settings: Settings, units: Array | None) -> None:
        self._codecs, self._settings = codecs, settings
        self.notes: list[Note] = []
        self.odd_texts: dict[Name, tuple[object, ...]] = {}
        self._values = {name: Values(name, codec) for name, codec in codecs.items()}
        weight = settings.weights and settings.weights.column
        self._found = {
            name: None if name == weight else column.finding()
            for name, column in self._values.items()
            if not settings.method_of(name).traits.learns_nothing
        }
        self.identifiers = self._identifiers()
        self._households, self.units = units, self._repeats() if units is None else units
        self._rows = np.arange(len(next(iter(codecs.values())).cells))

    def _identifiers(self) -> dict[Name, MethodBase]:
        named, method = self._settings.identifiers, self._settings.method
        asked = {name: m for name, m in method.items() if m.role is Role.IDENTIFIER}
        for name in (*(named or ()), *asked):
            if name in method and name not in asked and method[name] != Keep():
                raise PlanError(f"{name!r} is in both `identifiers` and `method`. Choose one.")
            if not isinstance(self._codecs[name], Labels | Numbers):
                raise PlanError(
                    f"{name!r} holds dates or durations. Only text and numbers can be given fresh "
                    "values as identifiers; drop the column or synthesise it."
                )
        kinds = {name: found.kind for name, found in self._found.items() if found}
        guessed = (
            n for n in kinds if kinds[n] not in STAND_INS and method.get(n, Keep()) == Keep()
        )
        return {
            name: Fake(kinds[name].value) if kinds.get(name) in _FROM_LISTS else Fresh()
            for name in (guessed if named is None else named)
        } | asked

    def _repeats(self) -> Array | None:
        units = units_in({self._values[name]: found for name, found in self._found.items()})
        if units is not None and units.max() < (1 - _NOTICEABLE) * len(units):
            message = (
                f"Some rows seem to repeat a person or other unit, so the {len(units):,} rows "
                f"count as {units.max() + 1:,} units wherever rare values are protected."
            )
            self.notes.append(Note(None, "repeats", message))
        return units

    def method_of(self, name: Name) -> MethodBase:
        """Give the method of an identifier, with a note."""
        method = self.identifiers[name]
        if self._settings.method_of(name) == Keep():
            message = 'It looks like an identifier, and "keep" copies it into the output.'
            self.notes.append(caution(name, "identifier_kept", message))
            return Keep()
        if name not in self._settings.method:
            message = "It gets fresh values as an identifier. Set `identifiers` to change that."
            self.notes.append(Note(name, "identifier", message))
        return method

    def settle(
        self, chosen: Mapping[Name, MethodBase], dtypes: Mapping[Name, Any], bound: Collection[Name]
    ) -> MadeUp:
        """The `bound` columns are those whose real values some option needs."""
        units = self._rows if self.units is None else self.units
        stand_ins: dict[Name, Postcodes | Texts] = {}
        for name, found in self._found.items():
            column = self._values[name]
            if chosen[name].role is not Role.MODELLED or name in self._settings.strata:
                continue
            if not found and name not in self._settings.method:
                self._respell(column, units)
            elif found and found.kind in STAND_INS and name not in {*bound, *self._settings.method}:
                kind, message = STAND_INS[found.kind], _TREATMENTS[found.kind]
                stand_ins[name], self._codecs[name] = kind.of(column, dtypes[name], units)
                self.notes.append(
                    Note(name, found.kind, f"{message} A `method` for it undoes that.")
                )
        made = {name: m for name, m in chosen.items() if m.role is Role.IDENTIFIER}
        fakes = {name: m for name, m in made.items() if isinstance(m, Fake)}
        fields = {name: self._field(name, fakes.get(name), dtypes[name]) for name in made}
        made_up = MadeUp(fields, stand_ins).salted(self._codecs)
        if not fakes:
            return made_up
        by_kind = {Kind(m.kind): self._values[n] for n, m in fakes.items() if m.kind in _FROM_LISTS}
        locale = next((method.locale for method in fakes.values() if method.locale), None)
        others = {name: codec for name, codec in self._codecs.items() if name not in made}
        return replace(made_up, naming=Naming.of(by_kind, others, locale, self._households))

    def _field(self, name: Name, fake: Fake | None, dtype: Any) -> Field:
        return Field.of(
            self._values[name], dtype, *((fake.kind, fake.locale) if fake else (None, None))
        )

    def _respell(self, column: Values, units: Array) -> None:
        """Numbers and dates that are held as something else are modelled as what they are."""
        name, codec = column.name, self._codecs[column.name]
        if isinstance(codec, Numbers) and name not in self._settings.cont_na:
            self._codecs[name] = packed_dates(codec) or codec
        elif isinstance(codec, Labels) and (spelling := column.spelling()):
            present = ~codec.cells.missing
            shared = count_units(codec.cells.values[present], units[present], len(codec.levels))
            self._codecs[name], self.odd_texts[name] = on_a_scale(codec, spelling, shared >= FEW)
        if self._codecs[name] is not codec:
            message = (
                f"Its values are modelled as {self._codecs[name].kind}s, in their own spelling."
            )
            self.notes.append(Note(name, "respelt", message))

    def exposed(self, chosen: Mapping[Name, MethodBase]) -> dict[Name, Taken]:
        """Give the values of the plain identifiers that only `identifiers` leaves to a model."""
        exposed = {}
        for name, found in self._found.items():
            is_left = chosen[name].role is Role.MODELLED and name not in self._settings.method
            if found and found.is_plain and is_left and not chosen[name].traits.invents_values:
                column, units = self._values[name], self._rows if self.units is None else self.units
                is_rare = count_units(column.codes + 1, units, len(column.levels) + 1)[1:] < FEW
                if isinstance(column.codec, Labels) or not chosen[name].traits.hides_rare_values:
                    own = column.levels[is_rare & column.is_own].tolist()
                    exposed[name] = Taken.of(list(map(as_text, own)))
        return exposed
