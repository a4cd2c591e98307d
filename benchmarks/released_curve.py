"""Does protocol=released follow the authors' logged curve? `python benchmarks/released_curve.py [SWEEP]`

Runs 5 seeds for 1,000 generations, or reads the rnn_notime runs of an existing sweep.
"""

import sys

import numpy as np

import agentlab
from agentlab.cli.console import print_table

# Best-of-generation fitness over the 20 generations up to each: mean and SD of the authors' 9 seeds.
LOGGED = {
    100: (0.15, 0.20),
    250: (1.13, 0.16),
    500: (1.60, 0.37),
    1000: (2.18, 0.27),
    2500: (2.74, 0.30),
    5000: (3.08, 0.33),
}

if __name__ == "__main__":
    from scipy.stats import ttest_ind_from_stats

    # The schedule spans 5,000 generations, as in the authors' runs.
    design = "protocol=released", "arch=rnn_notime", "seed=range(5)", "learner.generations=1000", "schedule_length=5000"
    sweep = agentlab.load(sys.argv[1]) if sys.argv[1:] else agentlab.sweep("+experiment=fear", *design, progress=True)
    wanted = {"protocol": "released", "arch": "rnn_notime"}.items()
    curves = np.array(
        [run.metrics["best"] for run in sweep.runs if run.status == "done" and wanted <= run.choices.items()]
    )
    rows = []
    for generation, (mean, sd) in LOGGED.items():
        if generation <= curves.shape[1]:
            ours = curves[:, generation - 20 : generation].mean(1)
            p = ttest_ind_from_stats(ours.mean(), ours.std(ddof=1), len(ours), mean, sd, 9, equal_var=False).pvalue
            rows.append([generation, f"{ours.mean():.2f} ± {ours.std(ddof=1):.2f}", f"{mean:.2f} ± {sd:.2f}", float(p)])
    print_table(
        agentlab.Table(
            f"{len(curves)} of our seeds, and the authors' 9", ["generation", "ours", "logged", "Welch's p"], rows
        )
    )
