import pytest

from mrsclass.core import InputError
from mrsclass.core.catalogue import Catalogue, Spec, parse, parse_chain, split_list


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" LDA ", Spec("lda")),
        ("m1-svm (C=1e+2, kernel=linear)", Spec("m1-svm", {"C": 100.0, "kernel": "linear"})),
        ("mlp(layers=[8, -4], early=true)", Spec("mlp", {"layers": (8, -4), "early": True})),
        ("variants:SMOTE_ENN()", Spec("variants:SMOTE_ENN")),
    ],
)
def test_parses_and_round_trips(text, expected):
    assert parse(text) == expected
    assert parse(str(expected)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "os.system",
        "svm(10)",
        "svm(C=1",
        "svm(C=1, C=2)",
        "svm(C=1)(C=2)",
        "svm(C=abs(1))",
        "svm(C=9**9)",
        "svm(C=a.b)",
        "svm(**a)",
        "svm(C=" + "-" * 1900 + "1)",
        "svm(C=" + "1" * 3000 + ")",
    ],
    ids=lambda text: text[:20],
)
def test_refuses_all_but_literals(text):
    with pytest.raises(InputError):
        parse(text)


def test_separators_inside_parentheses_do_not_split():
    assert split_list(["lda, svm(C=1, gamma=2),", "nb"]) == ["lda", "svm(C=1, gamma=2)", "nb"]
    assert parse_chain("a(x=1e+3) + b") == [Spec("a", {"x": 1000.0}), Spec("b")]
    with pytest.raises(InputError, match="empty step"):
        parse_chain("peaks+")


def test_errors_list_what_is_allowed():
    catalogue = Catalogue("tool", {"saw": lambda teeth=3, seed=0: (teeth, seed)}, ("big-<any>",))
    assert catalogue.make("saw(teeth=5)", seed=7, ppm=None) == (5, 7)
    with pytest.raises(InputError, match="no tool 'axe'; use saw, big-<any>"):
        catalogue.make("axe")
    with pytest.raises(InputError, match=r"no parameter 'seed'; use teeth$"):
        catalogue.make("saw(seed=1)", seed=0)
