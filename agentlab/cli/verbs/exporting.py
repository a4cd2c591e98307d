"""The verb that hands a network on to other programs."""

from pathlib import Path

from agentlab.cli.console import say
from agentlab.cli.progress import Display
from agentlab.cli.verbs.arguments import Arguments
from agentlab.runs.exporting import export as onnx_file

_NAMES_SHOWN = 12


def export(display: Display, folder: Path, agent: int | None) -> None:
    """Write a run's network, with its scaling, as policy.onnx, checked against onnxruntime."""
    with display.activity("Exporting", None):
        path, metadata, steps, difference = onnx_file.export(folder, agent)
    say(f"{path}: onnxruntime gives the run's own outputs to within {max(difference, 1e-7):.0e}, over {steps:,} steps.")
    for key in ("inputs", "outputs", "memory", "lesion"):
        if names := list(metadata[key]):
            more = f", ... ({len(names):,} in all)" * (len(names) > _NAMES_SHOWN)
            say(f"  {key}: {', '.join(names[:_NAMES_SHOWN])}{more}")
    say("The file holds the network alone. For the whole agent, with its body and feelings, use run.policy().", "dim")


VERBS = (export,)
ARGUMENTS: Arguments = {
    "agent": (["--agent"], {"type": int, "metavar": "N", "help": "which agent of several, from 0"}),
}
