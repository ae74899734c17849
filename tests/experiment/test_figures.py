import pytest

from spacy_denkd.experiment.figures import f1_by_language


@pytest.mark.parametrize(("languages", "methods"), [(1, 1), (6, 9), (27, 2), (27, 8)])
def test_every_score_stands_over_its_language_in_a_chart_that_fits_a_screen(languages, methods):
    langs, names = [f"l{i}" for i in range(languages)], [f"m{i}" for i in range(methods)]
    f1 = {x: {name: 3 * i + j / 10 for j, name in enumerate(names)} for i, x in enumerate(langs)}
    figure = f1_by_language({"settings": {"langs": langs, "methods": names}, "f1": f1, "paper": {}})
    shown = {}
    for axes in figure.axes:
        for bar in axes.patches:
            lang = axes.get_xticklabels()[round(bar.get_center()[0])].get_text()
            shown.setdefault(lang, []).append(bar.get_height())
    assert shown == {lang: list(x.values()) for lang, x in f1.items()}
    assert [text.get_text() for text in figure.legends[0].texts] == names
    assert figure.get_figwidth() < 16
