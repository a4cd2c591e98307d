"""The top-level keys of a config."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from agentlab.model.parts import Settings
from agentlab.people.settings import DataSettings

# Keys that say how a run is carried out, not which experiment it is.
INCIDENTAL = ("threads", "device", "engine", "checkpoint_seconds", "note")


class TestSettings(Settings):
    trials: int = Field(1000, ge=1, le=1_000_000, description="test trials, or lives, for each champion")
    environment: dict[str, Any] = Field({}, description="keys of the environment that differ in the test")


class RunSettings(Settings):
    seed: int = Field(0, ge=0, lt=2**63, description="keys every random stream")
    agents: int = Field(1, ge=1, le=1_000_000, description="agents, each with traits of its own")
    lifetime: int | None = Field(
        None, ge=1, le=1_000_000, description="trials in a life; null for one, or for all of a gradient learner's"
    )
    evolve: list[str] = Field([], description="bounded float settings that evolution searches for")
    vary: dict[str, dict[str, list[float]] | list[float]] | Path | None = Field(
        None, description="float settings that differ between agents: a distribution or a list for each, or a table"
    )
    vary_from_init: list[str] = Field([], description="settings of which the agents from `init` bring their own values")
    fit: list[str] = Field([], description="float settings that learner=fit estimates for each person")
    data: DataSettings = Field(default_factory=DataSettings)
    share_weights: bool = Field(True, description="whether players with like networks have the same weights")
    construction_seed: int | None = Field(
        None, ge=0, lt=2**63, description="keys what parts draw as they are built, such as a maze; null for `seed`"
    )
    scale_inputs: bool | None = Field(
        None, description="give the agent a learnt scaling; null leaves it to the learner"
    )
    output_noise: bool | None = Field(
        None, description="let a champion keep the noise that it was trained with; null leaves it to the learner"
    )
    init: Path | None = Field(None, description="a run folder or a genome file to start from")
    lesion: list[str] = Field([], description="channels to silence (NAME, NAME.7) or clamp (NAME:0.5, NAME:mean)")
    schedule_length: int | None = Field(
        None, ge=1, description="generations or episodes that schedules span; null for the whole run"
    )
    test: TestSettings = Field(default_factory=TestSettings)
    threads: Literal["auto"] | Annotated[int, Field(ge=1, le=1024)] = Field("auto", description="CPU threads")
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$", description="where torch computes")
    engine: Literal["auto", "scalar", "python"] = Field(
        "auto", description="the fastest way; compiled for one trial at a time, in double precision; or Python"
    )
    checkpoint_seconds: float = Field(30.0, ge=0, description="time between checkpoints")
    note: str = Field("", max_length=10_000, description="free text, shown in the report", coerce_numbers_to_str=True)
