"""Random graphs against torch's own arithmetic and autograd."""

from pathlib import Path

import numpy as np
import pytest
import torch

from agentlab.engine.compiled.target import cpu
from agentlab.graph import Adam, Machine, Routine, Tensor, gradient
from agentlab.graph.in_onnx import serialised
from agentlab.graph.in_torch import TorchMachine
from agentlab.graph.tensors import ANY
from agentlab.language.partials import PARTIALS
from agentlab.runs.exporting.onnx_graph import run_in_onnxruntime

MACHINES = {"compiled": Machine(), "torch": TorchMachine(torch.device("cpu"))}
SIZES = (1, 1, 2, 3, 4, 7, 8, 16, 21, 40, 70)


def computed(machine, outputs, given):
    arrays = {name: np.full(each.shape, np.nan, np.float32) for name, each in outputs.items()}
    arrays |= {name: np.array(values, np.float32, order="C") for name, values in given.items()}
    machine.compile(outputs)(arrays)()
    return arrays


class Twins:
    """Makes each tensor twice: as ours, and in torch with double precision."""

    def __init__(self, seed):
        self.rng, self.leaves, self.made = np.random.default_rng(seed), [], []

    def make(self, rows, columns, depth):
        if (alike := [each for each in self.made if each[0].shape == (rows, columns)]) and self.rng.random() < 0.25:
            return alike[self.rng.integers(len(alike))]
        ways = [name for name in vars(Twins) if name.startswith("by_")]
        way = getattr(self, self.rng.choice(ways)) if depth else self.leaf
        self.made.append(way(rows, columns, lambda *shape: self.make(*shape, depth - 1), int(self.rng.choice(SIZES))))
        return self.made[-1]

    def leaf(self, rows, columns, *_):
        theirs = torch.tensor(self.rng.normal(0, 1, (rows, columns)).astype(np.float32)).double().requires_grad_()
        self.leaves.append((Tensor.given(f"leaf{len(self.leaves)}", rows, columns), theirs))
        return self.leaves[-1]

    def by_product(self, rows, columns, make, size):
        (a, x), (b, y) = make(rows, size), make(size, columns)
        return a @ b / size**0.5, x @ y / size**0.5

    def by_broadcast(self, rows, columns, make, size):
        (a, x), (b, y) = make(rows, columns), make(*[(1, columns), (rows, 1), (1, 1), (rows, columns)][size % 4])
        return a * b - b, x * y - y

    def by_branch(self, rows, columns, make, size):
        a, x = make(rows, columns)
        return (a > 0.01).select(a.apply("sqrt"), a.apply("tanh")), torch.where(
            x > 0.01, x.clamp(0.01).sqrt(), x.tanh()
        )

    def by_transposing(self, rows, columns, make, size):
        return tuple(each.T for each in make(columns, rows))

    def by_reshaping(self, rows, columns, make, size):
        return tuple(each.reshape(rows, columns) for each in make(columns, rows))

    def by_slice(self, rows, columns, make, size):
        return tuple(each[size :: 1 + size % 2][:rows] for each in make(2 * rows + size, columns))

    def by_taking(self, rows, columns, make, size):
        places = self.rng.integers(0, size, rows)
        return tuple(each[places] for each in make(size, columns))

    def by_joining(self, rows, columns, make, size):
        ours, theirs = zip(*(make(count, columns) for count in (rows // 3, rows - rows // 3) if count), strict=True)
        return Tensor.join(ours), torch.cat(theirs)

    def by_mean(self, rows, columns, make, size):
        a, x = make(*[(size, columns), (rows, size)][size % 2])
        return a.mean(size % 2).stretched(rows, columns), x.mean(size % 2, keepdim=True).expand(rows, columns)


def assert_equal_to_autograd(machine, seed):
    twins = Twins(seed)
    ours, theirs = twins.make(*map(int, twins.rng.choice(SIZES, 2)), 4)
    (theirs * theirs).sum().backward()
    outputs = {"value": ours, "slope": gradient(ours * ours, [leaf for leaf, _ in twins.leaves])}
    found = computed(machine, outputs, {leaf.name: values.detach().numpy() for leaf, values in twins.leaves})
    np.testing.assert_allclose(found["value"], theirs.detach(), rtol=1e-4, atol=1e-4)
    slope = torch.cat([values.grad.ravel() for _, values in twins.leaves])
    np.testing.assert_allclose(found["slope"][:, 0], slope, rtol=1e-3, atol=1e-5 * float(slope.abs().max()))


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("machine", MACHINES)
def test_a_random_graph_and_its_gradient(machine, seed):
    assert_equal_to_autograd(MACHINES[machine], seed)


@pytest.mark.parametrize("seed", range(24, 30))
@pytest.mark.parametrize("features", ["+avx2,+fma", ""], ids=["avx2", "four lanes"])
def test_narrower_instruction_sets(features, seed, monkeypatch):
    if features and not cpu().has("avx2"):
        pytest.skip("this CPU has no AVX2")
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    monkeypatch.setenv("NUMBA_CPU_FEATURES", features)
    assert_equal_to_autograd(Machine(), seed)


def test_both_machines_and_onnx_have_every_operation_on_floats():
    values = {"a": [[-2.3, -0.5, 0.25, 0.5, 1.5, 2.5]], "b": [[0.7, -0.5, -3, 2, 0.4, -1]]}
    a, b = (Tensor.given(name, 1, 6) for name in values)
    names = PARTIALS.keys() - {"convert", "and", "or", "xor", "shift_left", "shift_right", "has_bit", "set_bit"}
    outputs = {name: a.compute(name, *[a, b, -b][: len(PARTIALS[name])]) for name in sorted(names)}
    ours, theirs = (computed(machine, outputs, values) for machine in MACHINES.values())
    for name in names:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5, err_msg=name)
    a, b = (Tensor.given(name, 1, ANY) for name in values)
    outputs = {name: (a.compute(name, *[a, b, -b][: len(PARTIALS[name])]), ()) for name in names - {"gamma", "lgamma"}}
    model = serialised({"a": (), "b": ()}, outputs, {})
    for name, found in run_in_onnxruntime(model, {name: np.ravel(each) for name, each in values.items()}).items():
        np.testing.assert_allclose(found, ours[name][0], rtol=1e-5, atol=1e-6, err_msg=name)


def test_any_condition_that_is_not_0_passes_the_whole_gradient():
    condition, values = Tensor.given("condition", 3), Tensor.given("values", 3)
    slope = gradient(condition.select(2 * values, 5 * values), [values])
    found = computed(MACHINES["compiled"], {"slope": slope}, {"condition": [[0], [1], [7]], "values": np.ones((3, 1))})
    assert found["slope"].ravel().tolist() == [5, 2, 2]


@pytest.mark.parametrize("machine", MACHINES)
def test_an_output_may_replace_what_it_is_made_from(machine):
    given = dict(zip("abc", np.random.default_rng(0).normal(0, 1, (3, 20, 20)), strict=True))
    a, b, c = (Tensor.given(name, 20, 20) for name in given)
    found = computed(MACHINES[machine], {"a": b, "b": a.T + 1, "c": c @ c + c[:1]}, given)
    a, b, c = given.values()
    np.testing.assert_allclose([found[name] for name in "abc"], [b, a.T + 1, c @ c + c[0]], atol=1e-5)


@pytest.mark.parametrize("machine", MACHINES)
def test_adam_equals_torchs_for_the_agents_that_take_each_turn(machine):
    slopes = np.random.default_rng(0).normal(0, 1, (6, 2, 19, 1)).astype(np.float32)
    state = {name: np.zeros((2, 1 if name == "steps" else 19, 1), np.float32) for name in Adam._fields}
    adam = Adam(*(Tensor.given(name, len(values[0])) for name, values in state.items()))
    function = MACHINES[machine].compile(adam.descended(Tensor.given("slope", 19), 0.1)._asdict())
    when = np.float32([[1, 1], [1, 0]] * 3)
    with MACHINES[machine].holding(state):
        Routine.in_order([function(state | {"slope": slopes}, when)])()
    for agent in range(2):
        optimiser = torch.optim.Adam([weights := torch.zeros(19, 1)], 0.1)
        for slope in slopes[when[:, agent] > 0, agent]:
            weights.grad = torch.tensor(slope)
            optimiser.step()
        np.testing.assert_allclose(state["weights"][agent], weights, atol=1e-5)


def test_an_array_that_does_not_fit_is_refused():
    function = Machine().compile({"x": Tensor.given("x", 2, 3) + 1})
    for array in (np.zeros((2, 3)), np.zeros((2, 2), np.float32), np.zeros((3, 2), np.float32).T):
        with pytest.raises(ValueError, match="must be float32"):
            function({"x": array})


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-100], lambda code: code[:300] + bytes([code[300] ^ 4]) + code[301:]],
    ids=["empty", "cut", "flipped"],
)
def test_damaged_code_in_the_cache_is_compiled_again(damage, monkeypatch):
    monkeypatch.setenv("AGENTLAB_CACHE", "cache")
    outputs = {"x": Tensor.given("x", 3) + 1}
    Machine().compile(outputs)
    intact = {path: path.read_bytes() for path in Path("cache/kernels").glob("*.kernel")}
    assert intact
    for path, code in intact.items():
        path.write_bytes(damage(code))
    Machine().compile(outputs)
    assert {path: path.read_bytes() for path in intact} == intact
