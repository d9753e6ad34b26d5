from gmmsim.engine.progress import Progress


def test_the_time_left_is_not_guessed_while_nothing_ends(capsys, monkeypatch):
    clock = [100.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    progress = Progress()
    progress.expect(100, 100)
    progress.start()
    clock[0] += 46  # compiling, which says nothing of the pace
    progress.advance(5, 5)
    progress.refresh()
    for _ in range(14):
        clock[0] += 1
        progress.advance(5, 5)
    for _ in range(3600):
        progress.refresh()
        clock[0] += 1
    _, first, estimate, *later = capsys.readouterr().err.splitlines()
    assert first.endswith("0:00:46 elapsed")
    assert estimate.endswith("about 0:00:05 left")
    assert 5 < len(later) < 15
    assert not any("left" in line for line in later[1:])


def test_a_long_compilation_is_named_every_few_seconds(capsys, monkeypatch):
    clock = [100.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    progress = Progress()
    progress.expect(10, 10)
    progress.start()
    progress.warming_up = [True]
    for _ in range(60):
        clock[0] += 1
        progress.refresh()
    first, *later = capsys.readouterr().err.splitlines()
    assert first.endswith("starting")
    assert len(later) >= 10
    assert all("compiling" in line for line in later)
