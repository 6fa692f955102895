"""Settle which columns each block method makes, and which go to a sequential method after it."""

from collections.abc import Mapping
from dataclasses import replace

from synthstat.core.data.codecs import Kind
from synthstat.core.errors import PlanError, listing, require_columns
from synthstat.core.notes import Note
from synthstat.core.types import Name, Names
from synthstat.methods import IPSO, Cart, Dummy
from synthstat.methods.base import BlockMethod, Technique
from synthstat.methods.joint.loglinear import TableMethod
from synthstat.plan.resolve_method import Fresh, Keep
from synthstat.plan.settings import Settings
from synthstat.plan.weights import Reweigh
from synthstat.rules import Fixed


class Sharing:
    """Amends `chosen`, the method of each column."""

    def __init__(
        self, chosen: dict[Name, Technique], kinds: Mapping[Name, Kind], settings: Settings
    ) -> None:
        self._chosen, self._kinds, self._settings = chosen, kinds, settings
        self.notes: list[Note] = []
        default = settings.default_method
        self._is_free = {
            name: name not in settings.method and chosen[name] == default for name in chosen
        }
        if isinstance(default, BlockMethod) and not default._takes_categories:
            self._hand_over([n for n in chosen if self._is_free[n] and kinds[n].has_levels])
        self._spare_fixed()
        self._narrow_dummies()
        asked = [m for m in (*settings.method.values(), default) if isinstance(m, IPSO)]
        for method in (m for i, m in enumerate(asked) if m not in asked[:i]):
            self._place(method, is_default=method == default)
        if rest := [n for n in chosen if isinstance(default, BlockMethod) and self._is_left(n)]:
            message = f'{default.name!r} does not make it, so it gets "cart".'
            self.notes += [Note(name, "method_changed", message) for name in rest]

    def _spare_fixed(self) -> None:
        """A block model would learn a fixed value as if any row could have it. Tables do not."""
        for name in self._fixed:
            method = self._chosen[name]
            if isinstance(method, BlockMethod) and not isinstance(method, TableMethod):
                if not self._is_free[name]:
                    raise _fixed_in_block(name, method)
                self._hand_over([name])

    @property
    def _fixed(self) -> list[Name]:
        return [rule.column for rule in self._settings.rules if isinstance(rule, Fixed)]

    def _narrow_dummies(self) -> None:
        for name, method in self._chosen.items():
            if isinstance(method, Dummy):
                self._chosen[name] = Dummy({n: e for n, e in method.domain.items() if n == name})

    def _is_left(self, name: Name) -> bool:
        return self._is_free[name] and self._chosen[name] == Cart()

    def _hand_over(self, names: list[Name]) -> None:
        self._chosen |= dict.fromkeys(names, Cart())

    def _place(self, method: IPSO, is_default: bool) -> None:
        inputs = method._inputs(tuple(self._chosen))
        holders = [name for name, given in self._chosen.items() if given == method]
        y = tuple(method.y) or tuple(name for name in holders if name not in inputs)
        self._check_claim(method, y, holders)
        self._hand_over(holders)
        free_numbers = tuple(
            n for n in method.x if n in holders and n not in method._cluster_column
        )
        method = replace(method, y=y)
        self._check_inputs(method, inputs)
        if is_default and free_numbers:
            method = self._with_x(method, free_numbers)
        self._chosen |= dict.fromkeys(method.y, method)

    def _check_claim(self, method: IPSO, y: Names, holders: list[Name]) -> None:
        require_columns(y, self._chosen, "`y` of IPSO")
        if not y:
            raise PlanError("IPSO has no numeric column to make. Give it one, or another method.")
        for name in y:
            if name in self._fixed:
                raise _fixed_in_block(name, method)
            if self._chosen[name] in (Fresh(), Reweigh()) or not (
                name in holders or self._is_free[name]
            ):
                raise PlanError(
                    f"IPSO has {name!r} in `y`, but it is kept, given, an identifier, the weight, "
                    "or has another method. Take it out of one or the other."
                )
            self._is_free[name] = False
        if strays := [name for name in holders if name not in y and not self._is_free[name]]:
            raise PlanError(f"{listing(strays)} are given IPSO, but are not in its `y`. Add them.")

    def _check_inputs(self, method: IPSO, inputs: Names) -> None:
        if self._settings.proper and method.variant != "A":
            raise PlanError("IPSO cannot be both exact and `proper`. Use variant 'A', or drop one.")
        drawn = [name for name in inputs if self._chosen[name] != Keep()]
        is_weighted = Reweigh() in self._chosen.values() and self._weighs_models
        if method._follows_rows and (drawn or is_weighted):
            remedy = f'Give {listing(drawn)} the method "keep".' if drawn else "Drop the strategy."
            raise PlanError(
                "This hybrid of IPSO makes each row from a real one, so it needs the real `x` and "
                f"no weighted models. {remedy}"
            )
        for name in drawn:
            message = 'IPSO\'s `x` is synthesised too. To release it as it is, give it "keep".'
            self.notes.append(Note(name, "x_synthesised", message))
        kept = [
            n for n, m in self._chosen.items() if m == Keep() and n not in self._settings.strata
        ]
        for name in (name for name in kept if name not in inputs and not method._follows_rows):
            message = "It is not in IPSO's `x`, so `y` is drawn without regard to it."
            self.notes.append(Note(name, "not_a_predictor", message))

    @property
    def _weighs_models(self) -> bool:
        return self._settings.weights is not None and not self._settings.weights.design

    def _with_x(self, method: IPSO, numbers: Names) -> IPSO:
        """Let IPSO make the numbers of `x` as well, so that all means and covariances stay."""
        rest = tuple(name for name in method.x if name not in numbers)
        if method.variant == "C":
            return replace(method, y=(*numbers, *method.y), x=rest)
        first = IPSO(numbers, rest, clusters=method.clusters, as_float=method.as_float)
        if self._settings.proper:
            first = replace(first, variant="A")
        self._chosen |= dict.fromkeys(numbers, first)
        return method


def _fixed_in_block(name: Name, method: Technique) -> PlanError:
    return PlanError(
        f"{method.name!r} cannot keep the rows that a `Fixed` rule covers out of its model of "
        f'{name!r}. Give that column "cart", or drop the rule and put its condition in `strata`.'
    )
