"""The package's shape, and that it can be extended from outside."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synthstat as ss
from synthstat.backends.base import Backend, Fitted

PACKAGE = Path(ss.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text("utf-8"))
    )
    for path in PACKAGE.rglob("*.py")
}


def imports(tree):
    """Yield the module and the name of each import from the package, even inside a function."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("synthstat"):
            yield from ((node.module, alias.name) for alias in node.names)


def test_no_import_runs_in_a_circle():
    graph = {
        name: {f"{m}.{item}" if f"{m}.{item}" in MODULES else m for m, item in imports(tree)}
        for name, tree in MODULES.items()
        if name != "synthstat"  # which imports only for type checkers
    }
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph) > 200


def test_no_folder_has_more_than_twenty_files():
    sizes = Counter(path.parent for path in PACKAGE.rglob("*.py"))
    assert not [folder for folder, size in sizes.items() if size > 20]


def test_no_underscore_name_is_used_across_parts():
    defined, used = set(), set()
    for name, tree in MODULES.items():
        part = name.partition(".")[2].partition(".")[0]
        used |= {(part, item) for _, item in imports(tree)}
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined.add((part, node.name))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined.add((part, node.id))
            elif isinstance(node, ast.Attribute):
                (defined if isinstance(node.ctx, ast.Store) else used).add((part, node.attr))
    ours = {item for _, item in defined if item.startswith("_") and not item.endswith("_")}
    assert not {(part, item) for part, item in used - defined if item in ours}


class Average(ss.methods.Method):
    def fit(self, x, y, rng):
        self.mean = y.values.mean()
        return self

    def draw(self, x, rng):
        return rng.normal(self.mean, 1, len(x))


class Normal(ss.methods.JointMethod):
    def fit(self, x, block, rng):
        self.real = block.to_frame()
        return self

    def draw(self, x, rng):
        drawn = rng.multivariate_normal(self.real.mean(), self.real.cov(), len(x))
        return pd.DataFrame(drawn, columns=self.real.columns)


class Shuffling(Backend):
    name = "shuffling"

    def fit(self, prepared, seed):
        return Shuffled(prepared)


class Shuffled(Fitted):
    def __init__(self, prepared):
        super().__init__(prepared)
        self.real = prepared.source.original()

    def draw(self, request):
        rng = np.random.default_rng(request.seed)
        for _ in range(request.m):
            yield {name: self.real[name].sample(request.k, random_state=rng) for name in "xy"}


@pytest.mark.parametrize(
    ("options", "stored", "correlation"),
    [
        ({"method": {"y": Average()}}, '"y": "average"', 0),
        ({"method": Normal()}, '"x": "normal"', 0.8),
        ({"backend": Shuffling}, '"backend": "shuffling"', 0),
    ],
)
def test_methods_and_backends_from_outside(rng, tmp_path, options, stored, correlation):
    data = pd.DataFrame(rng.multivariate_normal([0, 5], [[1, 0.8], [0.8, 1]], 600))
    data = data.set_axis(["x", "y"], axis=1).assign(id=range(600))
    syn = ss.synthesize(data, seed=1, **options)
    assert syn[0]["x"].corr(syn[0]["y"]) == pytest.approx(correlation, abs=0.12)
    assert syn[0]["y"].mean() == pytest.approx(5, abs=0.2)
    assert not syn[0]["id"].isin(data["id"]).any()
    ss.write(syn, tmp_path / "s.csv")
    assert stored in (tmp_path / "s.csv.json").read_text()
    unlinked = ss.synthesize(data, "sample", seed=1)
    report = ss.report(data, {"outside": ss.read(tmp_path / "s.csv.json"), "unlinked": unlinked})
    ours, unlinked = report.to_frame()["k_marginal"]
    assert (ours > unlinked + 80) == bool(correlation)


def test_only_kernels_call_the_kernels_that_have_no_entry_for_python():
    paths = list(Path(ss.__file__).parent.glob("kernels/**/*.py"))
    assert paths
    for path in paths:
        private, used = set(), set()
        for node in ast.parse(path.read_text("utf-8")).body:
            if any("kernel" in ast.unparse(mark) for mark in getattr(node, "decorator_list", [])):
                private |= {node.name} if node.name.startswith("_") else set()
            else:
                used |= {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        assert not private & used, path.name
