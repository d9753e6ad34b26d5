"""What --dry-run prints."""

from gmmsim.engine import machine
from gmmsim.spec.numbers import written
from gmmsim.store.ledger import Ledger
from gmmsim.store.store import Store, has_store
from gmmsim.study.estimate import NoForecast, Work, forecast, typical_search
from gmmsim.study.study import Study


def describe_plan(study: Study) -> str:
    """What a run would do. Writes nothing."""
    cells, store = study.cells, Store(study.out) if has_store(study.out) else None
    lines = [f"study {study.name}: the {study.experiment.name} experiment, into {study.out}"]
    for name in study.experiment.settings:
        values = list(dict.fromkeys(cell.values[name] for cell in cells))
        if len(values) > 1:
            shown = values if len(values) <= 12 else [*values[:6], "…", *values[-2:]]
            lines.append(
                f"  {study.experiment.key(name)}: {', '.join(f'{v!s:.40}' for v in shown)}"
            )
    lines.append(f"success: {study.rule}; back end: {study.backend.name}")
    if study.sweep.along:
        what = f"searches for {study.sweep.along}"
        if study.search.strategy == "surface":
            what = "combinations in a search for the surface of n*"
        lines.append(
            f"{len(cells):,} {what} at {study.rule.level:.0%} success, "
            f"to ±{study.search.precision:.0%} or {study.search.max_trials:,} trials each"
        )
    else:
        known = store is not None and study.rule.metric in store.layout.by_name
        ledger = Ledger(study.rule, store if known else None)
        total = len(cells) * study.trials
        work = [Work(cell, len(ledger.missing(cell, range(study.trials)))) for cell in cells]
        work = [each for each in work if each.trials]
        missing = int(sum(each.trials for each in work))
        lines.append(
            f"{len(cells):,} cells × {study.trials:,} trials = {total:,} trials: "
            f"{total - missing:,} stored, {missing:,} to run"
        )
    try:
        if work := typical_search(study) if study.sweep.along else work:
            lines += _outlook(study, work, store)
    except NoForecast as reason:
        lines.append(f"time: unknown, since {reason}")
    return "\n".join(lines)


def _outlook(study: Study, work: list[Work], store: Store | None) -> list[str]:
    found, backend = forecast(study, work, store), study.backend
    cores = 1 if backend.name == "serial" else backend.workers
    if cores is None and backend.cluster is None:
        cores = machine.cores()
    source = f"{found.probes} short trials" if found.probes else "the stored trials"
    if study.sweep.along:
        source += ", for a typical search from nothing"
    where = "on one core" if (cores or 1) == 1 else f"on {cores} cores"
    return [
        f"time: {'over' if found.at_least else 'about'} {_duration(found.seconds / (cores or 1))} "
        f"{where}, plus starting and the report (judged from {source})",
        f"memory: up to {found.memory / 1e9:.2g} GB for each worker",
    ]


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{written(seconds / length, 2)} {unit}"
    return f"{max(round(seconds), 1)} s"
