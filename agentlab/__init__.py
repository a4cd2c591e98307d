"""Experiments on emotion in artificial agents. Plugins and notebooks need only these names."""

from pydantic import Field

from agentlab.api import Sweep, compose, load, resume, retest, run, sweep
from agentlab.discovery.hookspecs import hookimpl
from agentlab.discovery.registry import register
from agentlab.engine.batch import Batch
from agentlab.engine.noise import EDGE, with_noise
from agentlab.experiment.cohort import Cohort
from agentlab.experiment.external import World
from agentlab.experiment.lab import Lab
from agentlab.experiment.policy import Policy
from agentlab.experiment.rollouts import Recorder, Rollouts
from agentlab.extend.check import check
from agentlab.likelihood.likelihood import Likelihood
from agentlab.likelihood.traces import Simulation, Traces
from agentlab.model.as_written import as_written
from agentlab.model.canvas import Canvas
from agentlab.model.champions import Champions, Identities
from agentlab.model.channels import (
    Action,
    Choice,
    Constant,
    Declaration,
    Feeling,
    Measure,
    Motor,
    Observation,
    Rating,
    Sense,
    Signal,
    State,
    Trait,
    Unit,
    Weights,
    count_weights,
    split_weights,
)
from agentlab.model.composite import Composite
from agentlab.model.learning import Evaluator, Lanes, Learner, Training
from agentlab.model.networks import Network
from agentlab.model.parts import TRACE, Affect, Body, Control, Controller, Environment, Part
from agentlab.model.protocols import Outcomes, Tester
from agentlab.model.ticks import Tick
from agentlab.model.tracking import Tracker
from agentlab.model.wiring import Wiring
from agentlab.people.people import People
from agentlab.runs.exporting.export import export
from agentlab.runs.exporting.recording import record
from agentlab.runs.store.folder import Run
from agentlab.support.arrays import Array, Arrays, named_under
from agentlab.support.devices import available_cores, torch_device
from agentlab.support.distributions import distribution
from agentlab.support.errors import UserError
from agentlab.support.files import cache_folder, read_arrays, write_arrays
from agentlab.support.intervals import Estimate, difference, estimate, mean_defined
from agentlab.support.locks import locked
from agentlab.support.notices import activity
from agentlab.support.randomness import seeded
from agentlab.support.tables import Table
from agentlab.support.threads import in_threads

__all__ = [
    "EDGE",
    "TRACE",
    "Action",
    "Affect",
    "Array",
    "Arrays",
    "Batch",
    "Body",
    "Canvas",
    "Champions",
    "Choice",
    "Cohort",
    "Composite",
    "Constant",
    "Control",
    "Controller",
    "Declaration",
    "Environment",
    "Estimate",
    "Evaluator",
    "Feeling",
    "Field",
    "Identities",
    "Lab",
    "Lanes",
    "Learner",
    "Likelihood",
    "Measure",
    "Motor",
    "Network",
    "Observation",
    "Outcomes",
    "Part",
    "People",
    "Policy",
    "Rating",
    "Recorder",
    "Rollouts",
    "Run",
    "Sense",
    "Signal",
    "Simulation",
    "State",
    "Sweep",
    "Table",
    "Tester",
    "Tick",
    "Traces",
    "Tracker",
    "Training",
    "Trait",
    "Unit",
    "UserError",
    "Weights",
    "Wiring",
    "World",
    "activity",
    "as_written",
    "available_cores",
    "cache_folder",
    "check",
    "compose",
    "count_weights",
    "difference",
    "distribution",
    "estimate",
    "export",
    "hookimpl",
    "in_threads",
    "load",
    "locked",
    "mean_defined",
    "named_under",
    "read_arrays",
    "record",
    "register",
    "resume",
    "retest",
    "run",
    "seeded",
    "split_weights",
    "sweep",
    "torch_device",
    "with_noise",
    "write_arrays",
]
