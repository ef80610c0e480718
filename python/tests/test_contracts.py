"""What scikit-learn promises of labels, weights, scorers, routing and selectors, and indices as the user gave them."""

import numpy as np
import pandas as pd
import pytest
import riata
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")

TIGHT = {"tol": 1e-10, "max_iter": 100_000}


def both(name, **arguments):
    return [getattr(module, name)(**TIGHT, **arguments) for module in (riata, linear_model)]


@pytest.mark.parametrize("absent", [0, 1, 2])
@pytest.mark.parametrize("by_class", [False, True])
def test_a_class_with_no_weight_keeps_the_labels_in_place(absent, by_class):
    x, y = load_iris(return_X_y=True)
    arguments = {"class_weight": {label: float(label != absent) for label in range(3)}} if by_class else {}
    weights = None if by_class else (y != absent) * 1.0
    ours, theirs = (model.fit(x, y, weights) for model in both("LogisticRegression", **arguments))
    assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-4)


def test_balanced_classes_count_the_weights(linear):
    x, y, weights = linear[0], linear[1] > 4, 1.0 + np.arange(83) % 3
    balanced = riata.LogisticRegression(class_weight="balanced").fit(x, y, weights)
    evened = weights * weights.sum() / (2 * np.bincount(y, weights)[y.astype(int)])
    assert_allclose(balanced.coef_, riata.LogisticRegression().fit(x, y, evened).coef_)


def test_bagging_may_draw_no_row_of_a_class():
    x, y = (values[47:] for values in load_iris(return_X_y=True))
    bags = (BaggingClassifier(model, max_samples=0.3, random_state=0) for model in both("LogisticRegression"))
    assert_allclose(*(bag.fit(x, y).predict_proba(x) for bag in bags), atol=1e-4)


@pytest.mark.newest_scikit_learn
@pytest.mark.parametrize("labels", [(1, 2), ("no", "yes")])
@pytest.mark.parametrize("scoring", ["recall", "f1", "accuracy"])
def test_a_scorer_takes_the_second_class_as_positive_and_ties_go_the_same_way(linear, labels, scoring):
    x, y = linear[0], np.array(labels)[(linear[1] > 4).astype(int)]
    ours, theirs = (model.fit(x, y) for model in both("LogisticRegressionCV", scoring=scoring))
    assert_allclose(ours.scores_[labels[1]], theirs.scores_[labels[1]])
    assert_array_equal(ours.C_, theirs.C_)


@pytest.mark.newest_scikit_learn
def test_a_fold_may_lack_a_class():
    x, y = load_iris(return_X_y=True)
    ours, theirs = (model.fit(x, y) for model in both("LogisticRegressionCV", cv=KFold(3), Cs=[0.1, 1.0]))
    assert_allclose(ours.scores_[0], theirs.scores_[0])


def test_a_scorer_is_called_and_not_a_copy_of_it(linear):
    class Counter:
        calls = 0

        def __call__(self, model, x, y):
            self.calls += 1
            return 0.0

    scorer = Counter()
    riata.LogisticRegressionCV(Cs=4, cv=2, scoring=scorer).fit(linear[0], linear[1] > 3)
    assert scorer.calls == 8


@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV", "RidgeCV", "LogisticRegressionCV"])
def test_groups_are_routed_through_a_pipeline(linear, name):
    (x, y), groups = linear, np.arange(83) // 7
    y = y > 3 if name.startswith("Logistic") else y
    arguments = {"cv": GroupKFold(3)} | ({} if name == "RidgeCV" else TIGHT)
    with sklearn.config_context(enable_metadata_routing=True):
        pipelines = [make_pipeline(StandardScaler(), getattr(own, name)(**arguments)) for own in (riata, linear_model)]
        assert_allclose(*(pipeline.fit(x, y, groups=groups)[-1].coef_ for pipeline in pipelines), atol=1e-4)


def test_with_no_penalty_copies_share_a_coefficient(linear):
    x, y = np.hstack([linear[0], linear[0]]), linear[1]
    assert_allclose(riata.Ridge(alpha=0).fit(x, y).coef_, linear_model.LinearRegression().fit(x, y).coef_, atol=1e-3)


def test_select_from_model_keeps_the_models_own_selection(clinic):
    x, y = load_diabetes(return_X_y=True)
    selector = SelectFromModel(riata.RiataRegressor(lambdas=1.0)).fit(x, y)
    assert_array_equal(selector.get_support(), selector.estimator_.coef_ != 0)
    assert 5 < selector.get_support().sum() < 10

    frame = clinic[["age", "site", "smoker"]].assign(noise=np.cos(np.arange(120)))
    selector = SelectFromModel(riata.RiataRegressor(rule="1se")).fit(frame, clinic.outcome)
    assert list(selector.get_feature_names_out()) == ["age", "site", "smoker"]


def test_a_classifier_and_its_model_speak_of_one_class(linear):
    x, labels = linear[0], np.where(linear[1] > 4, "churn", "stay")
    classifier = riata.RiataClassifier().fit(x, labels)
    assert_allclose(classifier.coef_[0], classifier.model_.coef)
    with pytest.warns(UserWarning, match="their signs differ"):
        riata.RiataClassifier(positive="churn").fit(x, labels)


def test_lists_count_the_columns_that_were_given(linear):
    frame = pd.DataFrame(linear[0][:, :4], columns=list("abcd")).assign(y=linear[1])
    frame.loc[::5, "a"] = np.nan
    options = {"missing": "indicate", "lambdas": 0.1}
    listed = riata.fit(frame, "y", penalty_factors=[1, 0, 1, np.inf], **options)
    named = riata.fit(frame, "y", penalty_factors={"b": 0, "d": np.inf}, **options)
    assert len(listed.coef) == 5
    assert_array_equal(listed.coef, named.coef)


def test_splits_count_the_rows_that_were_given(linear):
    frame = pd.DataFrame(linear[0]).add_prefix("v").assign(y=linear[1])
    frame.loc[[0, 5, 40], "y"] = np.nan
    splits, folds = list(KFold(3).split(frame)), np.repeat([0, 1, 2], [28, 28, 27])
    assert_allclose(riata.fit(frame, "y", splits=splits).cv.mean, riata.fit(frame, "y", fold_ids=folds).cv.mean)
