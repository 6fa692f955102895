from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synthstat as ss
from synthstat.kernels.trees import Limits, Problem, grow_tree, grower


def grow(codes, ordered, y, n_classes, minbucket, minsplit, mincriterion=-1.0):
    codes = np.array(codes, np.uint32)
    sizes = codes.max(axis=1).astype(np.int64) + 2
    problem = Problem(
        codes, np.arange(len(codes)), sizes, np.array(ordered), y.astype(float), n_classes
    )
    limits = Limits(minbucket, minsplit, 0.0, len(codes), mincriterion)
    return grow_tree(problem, np.arange(len(y)), limits, np.random.default_rng(0))


def impurity(y, n_classes, parts):
    """Squared error, or size times the Gini index."""
    values = np.eye(n_classes)[y] if n_classes else y
    return sum(((values[rows] - values[rows].mean(axis=0)) ** 2).sum() for rows in parts)


def brute_force(codes, ordered, y, n_classes, minbucket):
    splits = []
    for column, is_ordered in zip(codes, ordered, strict=True):
        levels = np.unique(column)
        for size in range(1, len(levels)):
            subsets = [levels[:size]] if is_ordered else combinations(levels, size)
            splits += [np.isin(column, subset) for subset in subsets]
    allowed = [left for left in splits if minbucket <= left.sum() <= len(y) - minbucket]
    return min(impurity(y, n_classes, [left, ~left]) for left in allowed)


@pytest.mark.parametrize("spacing", [1, 3001], ids=["few codes", "many codes"])
@pytest.mark.parametrize(
    ("n_classes", "ordered", "minbucket"),
    [(0, False, 1), (2, False, 1), (0, True, 8), (2, True, 8), (5, True, 8)],
)
def test_the_split_is_the_best_there_is(rng, n_classes, ordered, minbucket, spacing):
    for _ in range(15):
        codes, kinds = spacing * rng.integers(7, size=(3, 40)), [ordered, ordered, True]
        y = rng.integers(n_classes, size=40) if n_classes else rng.normal(size=40)
        found = impurity(y, n_classes, grow(codes, kinds, y, n_classes, minbucket, 40).leaves())
        assert found == pytest.approx(brute_force(codes, kinds, y, n_classes, minbucket))


def test_a_predictor_that_cannot_split_a_node_may_still_split_its_child():
    """At the root, the common level's mean of 7.5 lies between those of the two rare levels."""
    rows = [(0, 0, 0)] * 6 + [(0, 1, 1)] * 3 + [(0, 2, 8)] * 3 + [(1, 0, 12)] * 10
    *codes, y = np.transpose(rows)
    leaves = grow(codes, [True, False], y, 0, 6, 12).leaves()
    assert sorted(np.unique(y[leaf]).tolist() for leaf in leaves) == [[0], [1, 8], [12]]


def test_subsets_for_many_classes_come_close_to_the_best(rng):
    shares = []
    for _ in range(30):
        codes = rng.integers(8, size=(1, 300))
        chances = rng.dirichlet(np.ones(4), 8)
        y = np.array([rng.choice(4, p=chances[code]) for code in codes[0]])
        before = impurity(y, 4, [slice(None)])
        found = impurity(y, 4, grow(codes, [False], y, 4, 1, 300).leaves())
        shares.append((before - found) / (before - brute_force(codes, [False], y, 4, 1)))
    assert np.mean(shares) > 0.99
    assert min(shares) > 0.85


@pytest.mark.parametrize("target", ["age", "income"])
def test_regression_trees_give_the_partition_of_rpart(survey, fixture_table, target):
    names = ["education", "party", "town_size", "tv_news_days"]
    codes = [pd.factorize(survey[name], sort=True)[0] for name in names]
    tree = grow(codes, [True, False, True, True], survey[target].to_numpy(), 0, 10, 30)
    expected = fixture_table("rpart_leaves").groupby(target).indices.values()
    assert set(map(frozenset, tree.leaves())) == set(map(frozenset, expected))


def test_ctree_splits_when_the_chi_squared_test_rejects(rng):
    decided = []
    for _ in range(150):
        x, y = rng.integers(4, size=200), rng.integers(3, size=200)
        statistic = stats.chi2_contingency(pd.crosstab(x, y)).statistic * 199 / 200
        if abs((p := stats.chi2.sf(statistic, 6)) - 0.2) > 0.005:
            decided.append(p < 0.2)
            assert len(grow([x], [False], y, 3, 1, 200, 0.8).leaves()) == 1 + (p < 0.2)
    assert 10 < sum(decided) < 60


def test_ctree_allows_for_the_number_of_predictors(rng):
    trees = (
        grow(rng.integers(50, size=(10, 200)), [True] * 10, rng.normal(size=200), 0, 5, 200, 0.9)
        for _ in range(400)
    )
    assert np.mean([len(tree.leaves()) > 1 for tree in trees]) == pytest.approx(0.1, abs=0.04)


def test_an_unseen_level_goes_either_way_in_proportion(rng):
    x = np.repeat([0, 2], [75, 25])
    tree = grow([x], [False], x, 0, 5, 15)
    donors = tree.donors(np.ones((1, 4000), np.uint32), np.arange(4000, dtype=np.uint32), rng)
    assert (x[donors] == 2).mean() == pytest.approx(0.25, abs=0.02)


def test_a_sharp_threshold_in_a_rare_tail_is_kept(rng):
    x = rng.normal(size=20_000)
    cut = np.sort(x)[-12]
    data = pd.DataFrame({"x": x, "y": np.where(x >= cut, "top", rng.choice(["a", "b"], len(x)))})
    synthetic = ss.synthesize(data, "cart", seed=1)[0]
    assert (synthetic["y"] == "top").equals(synthetic["x"] >= cut)


def test_screening_keeps_the_predictors_that_matter_in_a_wide_table(rng):
    wide = pd.DataFrame(rng.integers(2, size=(4000, 100))).add_prefix("x")
    causes = list(wide.columns[5::12])
    wide["y"] = wide[causes].sum(axis=1) + rng.normal(0, 0.3, len(wide))

    def fit(data):
        made = ss.synthesize(data, {...: "keep", "y": "cart"}, groups=[], seed=1)[0]
        return made["y"].corr(made[causes].sum(axis=1))

    assert fit(wide) == pytest.approx(fit(wide[[*causes, "y"]]), abs=0.03)


def test_groups_with_the_same_commonest_class_stay_apart(rng):
    group = rng.integers(2, size=3000)
    data = pd.DataFrame({"group": group, "yes": rng.random(3000) < 0.4 * group})
    shares = ss.synthesize(data, seed=1)[0].groupby("group")["yes"].mean()
    assert shares.tolist() == [0, pytest.approx(0.4, abs=0.05)]


@pytest.mark.parametrize("branch_rows", [60_000, 15_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_table_beyond_the_cache_gives_scikit_learns_tree(
    rng, monkeypatch, is_weighted, branch_rows
):
    """So large that sums are handed down in two passes, nodes are copied, and growth resumes."""
    from sklearn.tree import DecisionTreeRegressor

    monkeypatch.setattr(grower, "_BRANCH_ROWS", branch_rows)
    sizes = np.array([2, 7, 3000, *[5] * 20, 40])
    codes = rng.integers(sizes[:, None], size=(24, 60_000)).astype(np.uint32)
    y = codes[0] * np.sin(codes[-1] / 5) + codes[2] / 1500 + rng.normal(size=60_000)
    weights = rng.gamma(2, size=60_000) if is_weighted else None
    problem = Problem(codes, np.arange(24), sizes, np.ones(24, bool), y, 0)
    problem = problem._replace(weights=weights) if is_weighted else problem
    tree = grow_tree(problem, np.arange(60_000), Limits(50, 150, 0.0, 24, -1.0), rng)
    peer = DecisionTreeRegressor(min_samples_leaf=50, min_samples_split=150).fit(
        codes.T, y, weights
    )
    found = tree.leaves_of(codes, np.arange(60_000, dtype=np.uint32), rng)
    assert (
        len(set(zip(found, peer.apply(codes.T), strict=True)))
        == peer.get_n_leaves()
        == found.max() + 1
    )
    assert all((found[rows] == found[rows[0]]).all() for rows in tree.leaves())


def jobs_and_regions(rng, size=40_000):
    job, region, age = rng.integers(200, size=size), rng.integers(9, size=size), rng.random(size)
    band = (job * 7 % 5 + (region > 4) + (age > 0.5) + (rng.random(size) < 0.2)).astype(str)
    data = pd.DataFrame({"job": job, "region": region, "age": age, "band": band})
    return data.astype(dict.fromkeys(["job", "region", "band"], "category"))


@pytest.mark.parametrize("method", [ss.methods.Cart(), ss.methods.Cart(cp=1e-3), "ctree"])
def test_grafted_branches_draw_as_the_whole_tree_does(rng, monkeypatch, method):
    data, method = jobs_and_regions(rng), {...: "sample", "band": method}
    whole = ss.synthesize(data, method, seed=1)[0]
    monkeypatch.setattr(grower, "_BRANCH_ROWS", 3000)
    pd.testing.assert_frame_equal(ss.synthesize(data, method, seed=1)[0], whole)


def test_threads_that_share_a_forests_branches_do_not_change_it(rng, monkeypatch):
    monkeypatch.setattr(grower, "_BRANCH_ROWS", 3000)
    data, method = jobs_and_regions(rng), {...: "keep", "band": ss.methods.Rf(ntree=2)}
    alone, shared = (ss.synthesize(data, method, seed=1, n_jobs=n)[0] for n in (1, 4))
    pd.testing.assert_frame_equal(alone, shared)
