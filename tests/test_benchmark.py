import srsly
from helpers import ROOT, python


def test_the_benchmark_runs_every_entrant_on_every_kind_of_work(run, encoder, corpus, tmp_path):
    files = (corpus / "train.spacy", corpus / "raw.spacy", tmp_path / "speed.json")
    options = ("--model", f"tiny={run.student}", "--encoder", encoder, "--words", 100)
    python(ROOT / "benchmarks/benchmark.py", *files, *options, "--rounds", 1)
    results = srsly.read_json(files[2])
    assert len(results["prediction"]) == 3
    for entrant in results["prediction"].values():
        assert all(entrant[kind]["median"] > 0 for kind in ("short", "prose", "long", "single"))
    assert results["training"]["teacher"]["ratio"] > 0
    assert results["limits"]["int8"]["words_per_second"] > 0
