"""A section's Markdown table, printed a row at a time."""

from statistics import geometric_mean

from benchmarks.measure import Measured

_HEADER = "Work", "veilmine", "Against", "Its figure", "Ratio", "Target"
_COSTS = "Peak memory", "Rounds", "Bytes a site"


def show_time(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def show_bytes(size: float) -> str:
    unit = min((len(str(int(size))) - 1) // 3, 4)
    return f"{float(f'{size / 1000**unit:.3g}'):g} {('B', 'kB', 'MB', 'GB', 'TB')[unit]}"


def show_measured(measured: Measured) -> str:
    return "failed" if measured.error else "over " * measured.capped + show_time(measured.seconds)


def show_ratio(speedup: float, at_least: bool = False) -> str:
    times = max(speedup, 1 / speedup)
    figure = f"{times:,.0f}" if times >= 100 else f"{times:.3g}"
    bound, way = ("over ", "faster") if speedup >= 1 else ("under ", "slower")
    return f"{bound * at_least}{figure}× {way}"


class Table:
    """A `target` is the least speed-up: 2 is twice as fast, and 1 / 3 is within three times."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        """Wrong answers and failed runs. A missed target is not one."""
        self.headlines: list[tuple[str, Measured, str, Measured]] = []
        self._started = False

    def line(self, *cells: str, costs: Measured | None = None) -> None:
        if not self._started:
            self._started = True
            self._print(*_HEADER, *_COSTS)
            self._print(*["---"] * len(_HEADER + _COSTS))
        costs = costs or Measured()
        self._print(
            *cells,
            *[""] * (len(_HEADER) - len(cells)),
            show_bytes(costs.memory) if costs.memory else "",
            f"{costs.rounds:,}" if costs.rounds else "",
            show_bytes(costs.sent) if costs.sent else "",
        )

    def failed(self, work: str, *runs: object) -> bool:
        """Reports those that failed, or that disagree."""
        measured = [run for run in runs if isinstance(run, Measured)]
        errors = [run.error for run in measured if run.error]
        if len(answers := {run.answer for run in measured} - {None}) > 1:
            errors.append(f"the answers differ: {answers}")
        for error in errors:
            self.faults.append(f"{work}: {error}")
            self.line(work, f"**failed**: {error.splitlines()[0]}")
        return bool(errors)

    def time(self, work: str, ours: Measured) -> None:
        if not self.failed(work, ours):
            self.line(work, show_measured(ours), costs=ours)

    def race(
        self,
        work: str,
        ours: Measured,
        peer: str,
        theirs: Measured,
        target: float | None = None,
        *,
        headline: str | None = None,
    ) -> float | None:
        """Gives the speed-up. `headline` puts the row in the chart, under that name."""
        if self.failed(f"{work}, against {peer}", ours, theirs):
            return None
        speedup = theirs.seconds / ours.seconds
        figures = show_measured(ours), peer, show_measured(theirs)
        ratio = show_ratio(speedup, theirs.capped)
        self.line(work, *figures, ratio, _aim(speedup, target), costs=ours)
        if headline:
            self.headlines.append((headline, ours, peer, theirs))
        return speedup

    def mean(self, peer: str, speedups: list[float | None], target: float) -> None:
        if len(known := [each for each in speedups if each]) > 1:
            mean = geometric_mean(known)
            work = f"Geometric mean of {len(known)}"
            self.line(work, "", peer, "", show_ratio(mean), _aim(mean, target))

    def figure(self, work: str, ours: str, target: str, met: bool, *against: str) -> None:
        """A figure that is not a time. `against` is a peer, and its figure."""
        self.line(work, ours, *(against or ("", "")), "", _verdict(target, met))

    def memory(self, work: str, peak: int, limit: float) -> None:
        self.figure(work, show_bytes(peak), f"under {show_bytes(limit)}", peak < limit)

    def accuracy(self, work: str, ours: Measured, peer: str, theirs: Measured, aimed: bool) -> None:
        if ours.accuracy is not None and theirs.accuracy is not None:
            target = _verdict("within a point", ours.accuracy >= theirs.accuracy - 0.01)
            figures = f"{ours.accuracy:.1%}", peer, f"{theirs.accuracy:.1%}"
            self.line(f"{work}: held-out accuracy", *figures, "", target if aimed else "")

    def level_rounds(self, work: str, rounds: tuple[int, int], limit: int) -> None:
        if not self.failed(work, rounds):
            figure = f"{rounds[0]} ({rounds[1]} with no row bound)"
            work = f"{work}: most rounds in a level"
            self.figure(work, figure, f"at most {limit}", rounds[0] <= limit)

    def skip(self, work: str, needs: str) -> None:
        self.line(work, f"skipped: needs {needs}")

    @staticmethod
    def _print(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)


def _aim(speedup: float, target: float | None) -> str:
    if target is None:
        return ""
    words = f"{target:g}× faster" if target >= 1 else f"within {1 / target:.3g}×"
    return _verdict(words, speedup >= target)


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"
