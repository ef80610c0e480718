"""The estimators against scikit-learn's checks and scikit-learn's answers."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import riata
from numpy.testing import assert_allclose
from riata import _native, estimators
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

NAMESAKES = [name for name in estimators.__all__ if not name.startswith("Riata")]
TIGHT = {"tol": 1e-12, "max_iter": 200_000}
NEWTON = TIGHT | {"solver": "newton-cholesky"}
SAGA = TIGHT | {"solver": "saga", "random_state": 0}
# saga stops before its intercept has converged when every coefficient is zero, so cases avoid that.
CS = [3.0, 0.01, 0.3]

CASES = [
    ("Lasso", TIGHT | {"alpha": 0.1}),
    ("Lasso", TIGHT | {"alpha": 0.05, "positive": True, "fit_intercept": False}),
    ("ElasticNet", TIGHT | {"alpha": 0.2, "l1_ratio": 0.3}),
    ("LassoCV", TIGHT),
    ("LassoCV", TIGHT | {"cv": TimeSeriesSplit(3), "positive": True, "alphas": 20, "eps": 0.01}),
    ("LassoCV", TIGHT | {"alphas": [0.1]}),
    ("ElasticNetCV", TIGHT | {"l1_ratio": [0.2, 0.9], "alphas": 30, "fit_intercept": False}),
    ("ElasticNetCV", TIGHT | {"l1_ratio": [0.2, 1], "alphas": [0.1, 1, 0.1], "cv": ShuffleSplit(3, random_state=0)}),
    ("Ridge", TIGHT | {"alpha": 7.0}),
    ("Ridge", TIGHT | {"alpha": 2.0, "fit_intercept": False}),
    ("RidgeCV", {"alphas": [30, 0.1, 3], "store_cv_results": True}),
    ("RidgeCV", {"fit_intercept": False, "scoring": "neg_mean_absolute_error", "store_cv_results": True}),
    ("LogisticRegression", NEWTON),
    ("LogisticRegression", NEWTON | {"C": np.inf, "class_weight": "balanced"}),
    ("LogisticRegression", SAGA | {"C": 0.3, "l1_ratio": 0.6, "fit_intercept": False}),
    ("LogisticRegression", TIGHT | {"penalty": "l1", "solver": "liblinear", "intercept_scaling": 2, "tol": 1e-9}),
    ("LogisticRegressionCV", NEWTON | {"Cs": CS}),
    (
        "LogisticRegressionCV",
        SAGA | {"Cs": [3.0, 0.3], "scoring": "neg_log_loss", "refit": False, "l1_ratios": np.array([0.2, 0.8])},
    ),
    ("LogisticRegressionCV", NEWTON | {"Cs": CS, "scoring": "balanced_accuracy", "class_weight": "balanced"}),
    ("LogisticRegressionCV", NEWTON | {"Cs": CS, "scoring": "roc_auc", "use_legacy_attributes": False}),
    ("LogisticRegressionCV", SAGA | {"Cs": CS, "l1_ratios": [0.3, 1], "fit_intercept": False, "cv": 3}),
]


def assert_same_attributes(ours, theirs):
    for name, expected in vars(theirs).items():
        if name.endswith("_") and name not in ("dual_gap_", "n_iter_", "solver_", "classes_", "l1_ratios_"):
            actual = getattr(ours, name)
            if isinstance(expected, dict):
                assert actual.keys() == expected.keys()
                actual, expected = list(actual.values()), list(expected.values())
            assert np.shape(actual) == np.shape(expected), name
            # For ridge by default, scikit-learn reports the mix as None.
            expected = np.nan_to_num(np.asarray(expected, dtype=float)) if name == "l1_ratio_" else expected
            assert_allclose(actual, expected, rtol=1e-6, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", estimators.__all__)
def test_passes_scikit_learns_checks(name):
    results = check_estimator(getattr(riata, name)(), on_fail=None)
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


@pytest.mark.newest_scikit_learn
@pytest.mark.parametrize("name", NAMESAKES)
def test_takes_scikit_learns_arguments_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (riata, linear_model))
    assert {key: (value.default, value.kind) for key, value in ours.items()} == {
        key: (value.default, value.kind) for key, value in theirs.items()
    }


@pytest.mark.newest_scikit_learn
@pytest.mark.parametrize("form", ["dense", "sparse", "weighted"])
@pytest.mark.parametrize(("name", "arguments"), CASES)
def test_gives_scikit_learns_answers(linear, name, arguments, form):
    x, y = linear
    y = np.where(y > 3.2, "high", "low") if name.startswith("Logistic") else y
    x = sparse.csr_array(x) if form == "sparse" else x
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y)) if form == "weighted" else None
    ours, theirs = (getattr(module, name)(**arguments).fit(x, y, weights) for module in (riata, linear_model))
    assert_same_attributes(ours, theirs)
    assert ours.score(x, y) == pytest.approx(theirs.score(x, y), abs=1e-6)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ElasticNet", TIGHT | {"alpha": 0.1}),
        ("Ridge", {}),
        ("RidgeCV", {"store_cv_results": True}),
        ("RidgeCV", {"scoring": "r2"}),
        ("RidgeCV", {"cv": 4}),
    ],
)
def test_several_targets_tall_and_wide(linear, name, arguments, targets):
    x, y = linear
    y = np.column_stack([y, np.cos(y), x[:, 5] + y / 9])[:, :targets]
    for rows in (83, 10):
        ours, theirs = (getattr(module, name)(**arguments).fit(x[:rows], y[:rows]) for module in (riata, linear_model))
        assert_same_attributes(ours, theirs)
        assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-6)
        assert ours.predict(x).shape == theirs.predict(x).shape


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_an_alpha_for_each_target(linear, scoring):
    x, y = linear[0], np.column_stack([linear[1], np.cos(linear[1])])
    tuned = (module.RidgeCV(alpha_per_target=True, scoring=scoring).fit(x, y) for module in (riata, linear_model))
    assert_same_attributes(*tuned)


@pytest.mark.newest_scikit_learn
@pytest.mark.parametrize(("name", "parameters"), [CASES[index] for index in (12, 13, 14, 16, 17, 18, 20)])
def test_more_than_two_classes_give_scikit_learns_answer(linear, name, parameters):
    x, y = linear[0], np.array(["low", "middle", "high"])[np.digitize(linear[1] + 2 * np.sin(range(83)), [2, 4])]
    ours, theirs = (getattr(library, name)(**parameters).fit(x, y) for library in (riata, linear_model))
    assert_same_attributes(ours, theirs)
    assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-6)


def test_the_riata_estimators_take_every_option():
    offered = riata.RiataClassifier().get_params().keys() | riata.RiataRegressor().get_params().keys()
    assert {*_native.OPTIONS, *_native.TABLE_OPTIONS} - offered == {"keep_folds", "memory", "ties"}


@pytest.mark.parametrize("method", ["statistical", "voting", "standard-neural", "restricted-neural", "voting-neural"])
def test_every_method_selects_in_a_pipeline_and_pickles(linear, method):
    x, y = linear
    pipeline = make_pipeline(riata.RiataRegressor(method=method), linear_model.LinearRegression())
    fitted = pickle.loads(pickle.dumps(clone(pipeline).fit(x, y)))
    assert_allclose(fitted[0].coef_, riata.fit(x, y, method=method).coef)
    assert fitted[1].n_features_in_ == len(fitted[0].model_.selected)


def test_a_classifier_on_a_frame_in_a_parallel_search(linear):
    x, y = linear
    frame = pd.DataFrame(x).add_prefix("v").assign(who=[f"p{row}" for row in range(83)])
    labels = np.where(y > 4, "ill", "well")
    search = GridSearchCV(riata.RiataClassifier(id="who"), {"rule": ["min", "1se"]}, cv=3, n_jobs=2).fit(frame, labels)
    best = search.best_estimator_
    assert list(best.model_.classes) == list(best.classes_) == ["ill", "well"]
    assert_allclose(best.predict_proba(frame), best.model_.predict_proba(frame))
    assert_allclose(best.decision_function(frame), x @ best.coef_[0, :12] + best.intercept_)
    assert set(best.get_feature_names_out()) == set(best.model_.selected)


def test_groups_reach_the_splitter(linear):
    x, y = linear
    groups = np.arange(83) // 7
    for estimator in (riata.RiataRegressor(cv=GroupKFold(3)), riata.RiataRegressor(folds=3)):
        ids = estimator.fit(x, y, groups=groups).model_.cv.fold_ids
        assert len(set(zip(groups, ids, strict=True))) == 12 and len(set(ids)) == 3
