"""The benchmark's rows as one Markdown table."""

import statistics
from collections import defaultdict

# Peers name their W2 variants in their own terms. Those not listed here are batched.
W2_KINDS = {
    "which_changes": "changing",
    "recorded": "retained",
    "replay": "retained",
    "bundle": "retained",
    "retained": "retained",
    "loop": "loop",
}
LEGEND = (
    "Frames per second, with the CPU's microseconds per frame in brackets: after a wait, and on a busy core. "
    "Each figure is the median over the runs, for the peer's variant that is best at it."
)


def table(rows, peers, sizes):
    frame = "{}x{}".format(*sizes.readback)
    titles = {
        "W1": f"W1: {sizes.passes} passes",
        "batched": f"W2: {sizes.objects:,} objects, batched",
        "changing": "W2: batched, their meshes changing",
        "retained": "W2: separate draws, recorded once",
        "loop": "W2: a Python loop of draws",
        "W3": f"W3: {frame} into numpy",
        "W4": "W4: start to first frame",
        "W5": f"W5: {frame} in and out",
    }
    runs = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if "workload" in row:
            kind = W2_KINDS.get(row["variant"], "batched") if row["workload"] == "W2" else row["workload"]
            runs[kind, row["peer"]][row.get("variant")].append(row)

    versions = {row["peer"]: row["version"] for row in rows if "version" in row}
    lines = [["Workload", *(f"{peer} {versions.get(peer, '')}".strip() for peer in peers)], ["---"] * (len(peers) + 1)]
    for kind, title in titles.items():
        cells = [cell(list(runs[kind, peer].values())) for peer in peers]
        if any(cells):
            lines.append([title, *cells])
    failures = sorted({f"Failed: {row['peer']}, {row['error']}" for row in rows if "error" in row})
    return "\n".join(["", LEGEND, "", *(f"| {' | '.join(line)} |" for line in lines), "", *failures])


def cell(variants):
    """One peer's figures, from the runs of each of its variants."""
    right = [runs for runs in variants if all(run["ok"] for run in runs)]
    parts = []
    for key, best, text in (
        ("best_s", min, "{:.2f} s"),
        ("fps", max, "{:,.0f}"),
        ("cpu_us", min, "({:,.0f};"),
        ("cpu_awake_us", min, "{:,.0f})"),
        ("peak_mb", min, "{:,.0f} MB"),
    ):
        medians = [statistics.median(run[key] for run in runs) for runs in right if key in runs[0]]
        parts += [text.format(best(medians))] if medians else []
    return " ".join(parts + ["WRONG PICTURE"] * (len(right) < len(variants)))
