"""Experiments on emotion in artificial agents. Plugins and notebooks need only these names."""

from pydantic import Field

from agentlab.api import Sweep, compose, load, resume, retest, run, sweep
from agentlab.channels import (
    Action,
    Constant,
    Declaration,
    Feeling,
    Measure,
    Motor,
    Observation,
    Sense,
    Signal,
    State,
    Trait,
    Unit,
    Weights,
    Wiring,
    count_weights,
    split_weights,
)
from agentlab.devices import available_cores, torch_device
from agentlab.errors import UserError
from agentlab.extend.check import check
from agentlab.files import cache_folder, read_arrays, write_arrays
from agentlab.hookspecs import hookimpl
from agentlab.intervals import Estimate, difference, estimate, mean_defined
from agentlab.lab import Cohort, Lab
from agentlab.learning import Learner, Training
from agentlab.notices import activity
from agentlab.parts import TRACE, Affect, Array, Arrays, Body, Control, Controller, Environment, Layer, Part, Tick
from agentlab.registry import register
from agentlab.runs.folder import Run
from agentlab.tables import Table

__all__ = [
    "TRACE",
    "Action",
    "Affect",
    "Array",
    "Arrays",
    "Body",
    "Cohort",
    "Constant",
    "Control",
    "Controller",
    "Declaration",
    "Environment",
    "Estimate",
    "Feeling",
    "Field",
    "Lab",
    "Layer",
    "Learner",
    "Measure",
    "Motor",
    "Observation",
    "Part",
    "Run",
    "Sense",
    "Signal",
    "State",
    "Sweep",
    "Table",
    "Tick",
    "Training",
    "Trait",
    "Unit",
    "UserError",
    "Weights",
    "Wiring",
    "activity",
    "available_cores",
    "cache_folder",
    "check",
    "compose",
    "count_weights",
    "difference",
    "estimate",
    "hookimpl",
    "load",
    "mean_defined",
    "read_arrays",
    "register",
    "resume",
    "retest",
    "run",
    "split_weights",
    "sweep",
    "torch_device",
    "write_arrays",
]
