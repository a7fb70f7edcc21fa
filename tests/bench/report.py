"""The results as a table, and the latencies as a chart."""
import math
import statistics

from .bench import Row, percentile_95

HEADER = ["Measure", "taintd: median (p95)", "Baseline: median (p95)", "Ratio", "Target", "Met"]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _summary(samples: list[float], unit: str) -> str:
    spread = f" ({_number(percentile_95(samples))})" if len(samples) > 1 else ""
    return f"{_number(statistics.median(samples))}{spread} {unit}"


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _ratio(row: Row) -> str:
    if not row.theirs:
        return ""
    return f"{row.ratio:.2f}x" if row.ratio >= 0.5 else f"1/{1 / row.ratio:.3g}"


def row_line(row: Row) -> str:
    return table_line([row.measure, _summary(row.ours, row.unit),
                       f"{row.baseline}: {_summary(row.theirs, row.unit)}" if row.theirs else "", _ratio(row),
                       row.target, {True: "yes", False: "**no**", None: ""}[row.met]])


def chart(rows: list[Row]) -> str:
    """Median times to taint, as dots on a logarithmic axis from 1 ms to 10 s."""
    timed = [row for row in rows if row.unit == "ms" and row.theirs]
    bottom = 50 + 52 * len(timed)

    def x_of(milliseconds: float) -> float:
        return round(190 + 130 * math.log10(max(milliseconds, 1)), 1)

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="780" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="13">', '<rect width="100%" height="100%" fill="white"/>',
             '<text x="16" y="24" font-size="15" font-weight="bold">Median time to taint (log scale)</text>']
    for power, label in enumerate(["1 ms", "10 ms", "100 ms", "1 s", "10 s"]):
        x = x_of(10 ** power)
        parts += [f'<path d="M{x} 40V{bottom}" stroke="#e4e4e4"/>',
                  f'<text x="{x}" y="{bottom + 18}" text-anchor="middle" fill="#555">{label}</text>']
    for number, row in enumerate(timed):
        y = 72 + 52 * number
        ours, theirs = statistics.median(row.ours), statistics.median(row.theirs)
        parts += [f'<text x="16" y="{y + 4}">{row.measure}</text>',
                  f'<path d="M{x_of(ours)} {y}H{x_of(theirs)}" stroke="#bbb" stroke-width="2"/>']
        dots = ((theirs, row.baseline, "#666", 21), (ours, "taintd", "#0b63b6", -11))
        for value, name, colour, shift in dots:
            parts += [f'<circle cx="{x_of(value)}" cy="{y}" r="6" fill="{colour}"/>',
                      f'<text x="{x_of(value)}" y="{y + shift}" text-anchor="middle" fill="{colour}">'
                      f'{name} {_number(value)} ms</text>']
    return "\n".join([*parts, "</svg>\n"])
