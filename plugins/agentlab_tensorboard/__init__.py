"""`tracker=tensorboard`: a run's curves, config and results as TensorBoard event files."""

import json
from pathlib import Path
from typing import Any

from agentlab import Tracker


class TensorBoard(Tracker):
    """Writes to `tensorboard/` in the run folder. View it with `tensorboard --logdir outputs`."""

    option = "tensorboard"

    def start(self, folder: Path, config: dict[str, Any]) -> None:
        """Replace the run's event files, so that each step appears once however often the run was resumed."""
        from tensorboardX import SummaryWriter

        # Absolute, because the writer would take a name such as `s3:x` for a bucket.
        place = (folder / "tensorboard").absolute()
        for earlier in place.glob("events.out.tfevents.*"):
            earlier.unlink()
        self._writer = SummaryWriter(str(place), purge_step=0, flush_secs=10, max_queue=1000)
        self._config = {
            key: json.dumps(value) if isinstance(value, list | None) else value for key, value in config.items()
        }
        # Indented, so that Markdown shows it as it is.
        self._writer.add_text("config", "\n".join(f"    {key}: {json.dumps(value)}" for key, value in config.items()))

    def log(self, step: int, metrics: dict[str, float]) -> None:
        """Add a point to each curve under `train/`."""
        for name, value in metrics.items():
            self._writer.add_scalar(f"train/{name}", value, step)

    def finish(self, step: int, results: dict[str, float]) -> None:
        """Add the results, and the row that sets them beside the config in the HParams tab."""
        from tensorboardX.summary import hparams

        tagged = {name.replace(".", "/", 1): value for name, value in results.items()}
        # The first would fix the tab's columns to this run's keys; without it TensorBoard gathers those of all runs.
        for summary in hparams(self._config, tagged)[1:]:
            self._writer.file_writer.add_summary(summary)
        for tag, value in tagged.items():
            self._writer.add_scalar(tag, value, step)

    def close(self) -> None:
        """Write what is still queued."""
        self._writer.close()
