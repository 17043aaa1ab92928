"""Writes the results that `tools/dev bench --save` has kept into a page, as tables and a chart of leads."""

import argparse
import sys
from pathlib import Path

import targets
from results import Results, Row, Table, duration

BEGIN, END = "<!-- tools/bench/report.py writes from here -->", "<!-- to here -->"
GPU_BEGIN = "<!-- tools/bench/report.py writes a GPU's results from here -->"
TITLES = {
    "tengra": "Tengra",
    "onnxruntime": "ONNX Runtime",
    "torch": "PyTorch",
    "torch.compile": "`torch.compile`",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "tensorflow.xla": "TensorFlow, XLA",
    "scipy": "SciPy",
}
AHEAD, BEHIND, INK, GRID = "#2a78d6", "#d9541e", "#333333", "#e3e3e3"


def markdown(table: Table) -> str:
    titles, *rows = (f"| {' | '.join(cells)} |" for cells in table)
    return "\n".join([titles, "|" + "---|" * len(table[0]), *rows])


def group_table(rows: dict[str, Row]) -> Table:
    names = [name for name in TITLES if any(name in row.seconds for row in rows.values())]

    def time_of(row: Row, name: str) -> str:
        return "failed" if name in row.seconds and row.seconds[name] is None else duration(row.seconds.get(name))

    def lead_of(row: Row) -> str:
        text = f"{row.lead:.2f}x" if row.lead else "-"
        return f"**{text}**" if text.startswith("0.") else text

    columns = {"workload": list(rows)} | {TITLES[name]: [time_of(row, name) for row in rows.values()] for name in names}
    columns["lead"] = [lead_of(row) for row in rows.values()]
    columns["limit"] = [f"{row.limit:.0%}" if row.limit else "-" for row in rows.values()]
    columns["compile"] = [duration(row.compile_seconds) for row in rows.values()]
    filled = [[title, *cells] for title, cells in columns.items() if set(cells) != {"-"}]
    return [list(cells) for cells in zip(*filled, strict=True)]


def draw_chart(results: Results, path: Path) -> None:
    """Each bar starts at a tie, on a logarithmic scale, so that a loss is as long as a win by the same factor."""
    import matplotlib
    from matplotlib.figure import Figure

    lines: list[tuple[str, float | None]] = []  # a group's title has no lead
    for group, rows in results.groups().items():
        if leads := [(name, row.lead) for name, row in rows.items() if row.lead]:
            lines += [(group, None), *leads]
    every = [1.0, *(lead for _, lead in lines if lead)]
    matplotlib.rcParams.update({"font.size": 9, "text.color": INK, "svg.fonttype": "none", "svg.hashsalt": "tengra"})
    figure = Figure(figsize=(9, 0.9 + 0.19 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for y, (_, lead) in enumerate(lines):
        if lead:
            axes.barh(y, lead - 1, left=1, height=0.7, color=AHEAD if lead >= 1 else BEHIND)
            axes.annotate(f"{lead:.2f}x", (max(lead, 1), y), (3, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(lines)), [name for name, _ in lines])
    for label, (_, lead) in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("normal" if lead else "bold")
    axes.set_xscale("log")
    ticks = [step * 10.0**power for power in range(-2, 4) for step in (1, 2, 5)]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.set(xlim=(min(every) / 1.3, max(every) * 2.5), ylim=(len(lines), -1), axisbelow=True)
    axes.minorticks_off()
    axes.tick_params(length=0, labeltop=True, colors=INK)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=GRID)
    axes.axvline(1, color=INK, linewidth=0.8)
    figure.suptitle(f"The fastest peer's time over Tengra's\n{results.machine}")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def provenance(results: Results) -> list[str]:
    return [
        "; ".join([f"On {results.machine}", *(f"{name} {fact}" for name, fact in results.facts.items())]) + ". From:",
        "\n".join(["```sh", *results.commands, "```"]),
    ]


def gpu_text(results: Results) -> str:
    tables = targets.target_table(results), targets.time_table(results), targets.first_call_table(results)
    return "\n\n".join([*provenance(results), *map(markdown, tables)])


def page_text(results: Results, chart: str) -> str:
    parts = [
        *provenance(results),
        markdown(results.summary()),
        f"![Tengra's lead on each workload]({chart})",
    ]
    tables = {group: group_table(rows) for group, rows in results.groups().items()} | results.tables
    for group, table in tables.items():
        parts += [f"### {group}", markdown(table)]
    return "\n\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, nargs="+", help="of one machine; a later file's rows replace an earlier one's"
    )
    parser.add_argument("page", type=Path, help="a CPU's chart goes beside it, as an .svg of the same name")
    arguments = parser.parse_args()
    results, page = Results.load(arguments.results[-1]), arguments.page
    for path in reversed(arguments.results[:-1]):
        Results.load(path)  # it must exist
        results = results.after(results.earlier(path))
    begin = GPU_BEGIN if results.on_gpu else BEGIN
    before, _, rest = (page.read_text() if page.is_file() else "").partition(begin)
    _, end, after = rest.partition(END)
    if not end:
        sys.exit(f"{page} must be a file with the lines {begin} and {END}")
    chart = page.with_suffix(".svg")
    if not results.on_gpu:
        draw_chart(results, chart)
    text = gpu_text(results) if results.on_gpu else page_text(results, chart.name)
    page.write_text(f"{before}{begin}\n\n{text}\n\n{END}{after}")


if __name__ == "__main__":
    main()
