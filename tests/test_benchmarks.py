from benchmarks import speed


def test_without_the_samples_the_reading_benchmark_says_so_and_ends(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(speed, "SAMPLES", tmp_path)
    assert list(speed.reading(1)) == []
    assert "was not measured" in capsys.readouterr().out
