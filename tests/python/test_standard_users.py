"""scikit-learn and SciPy compute on our arrays, through the array API standard, what they compute on NumPy's."""

import os
import sys

import isobit as ib
import numpy as np
import pytest
from support import need

if "scipy" in sys.modules and not os.environ.get("SCIPY_ARRAY_API"):
    pytest.skip("SciPy was imported without SCIPY_ARRAY_API; run this file alone", allow_module_level=True)
os.environ["SCIPY_ARRAY_API"] = "1"
sklearn, scipy = need("sklearn"), need("scipy")

CALLS = """
sklearn.linear_model.LogisticRegression().fit(X, labels).predict_proba(X)
sklearn.naive_bayes.GaussianNB().fit(X, labels).predict_proba(X)
sklearn.mixture.GaussianMixture(2, init_params='random', random_state=0).fit(X).means_
sklearn.preprocessing.StandardScaler().fit_transform(X)
sklearn.preprocessing.MinMaxScaler().fit_transform(X)
sklearn.preprocessing.PolynomialFeatures(2).fit_transform(X)
sklearn.preprocessing.LabelEncoder().fit_transform(labels)
sklearn.model_selection.train_test_split(X, random_state=0)[0]
sklearn.metrics.f1_score(labels, guesses, average=None)
sklearn.metrics.confusion_matrix(labels, guesses)
sklearn.metrics.r2_score(X[:, :2], X[:, 2:], multioutput='raw_values')
sklearn.metrics.pairwise.rbf_kernel(X)
sklearn.metrics.pairwise.cosine_similarity(X)
scipy.stats.zscore(X)
scipy.stats.describe(X).kurtosis
scipy.stats.pearsonr(X[:, 0], X[:, 1]).pvalue
scipy.stats.ttest_ind(X, X * X).pvalue
scipy.stats.rankdata(labels)
scipy.stats.mode(labels).mode
scipy.special.logsumexp(X, 1)
scipy.special.softmax(X, 1)
scipy.special.gammaln(X)
scipy.cluster.vq.whiten(X)
scipy.cluster.vq.kmeans2(X, X[:3, :])[0]
scipy.cluster.hierarchy.linkage(X, 'ward')
scipy.integrate.cumulative_trapezoid(X)
""".strip().splitlines()


@pytest.mark.parametrize("call", CALLS)
def test_a_call_gives_our_array_with_numpys_values(call):
    draw = np.random.default_rng(0)
    data = {"X": draw.normal(size=(60, 4)), "labels": draw.integers(0, 3, 60), "guesses": draw.integers(0, 3, 60)}
    with sklearn.config_context(array_api_dispatch=True):
        result = eval(call, globals(), {name: ib.asarray(values) for name, values in data.items()})
        expected = eval(call, globals(), data)
    assert isinstance(result, ib.Array)
    np.testing.assert_allclose(np.asarray(result), expected, 1e-7, 1e-12)
