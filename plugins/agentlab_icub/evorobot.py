"""Reads the genome files of Evorobot, the simulator that the paper's authors used."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from agentlab import Array, UserError, Wiring

_UNUSED_GENES = 20
_MAX_BYTES = 200_000_000
_WEIGHT_OF_GENE = (5 - 10 * (np.arange(256) + 1) / 256).astype(np.float32)
_FILE_ORDER = ("hidden_bias", "output_bias", "input_weights", "recurrent_weights", "output_weights")


def read_genomes(path: Path, wiring: Wiring) -> Array:
    """The file's genomes as rows of weights for this controller."""
    if not wiring.weights.keys() <= set(_FILE_ORDER):
        raise UserError(f"{path} holds a network of one hidden layer. Use controller=ann or controller=rnn.")
    genes, expected = bytearray(), wiring.weight_count + _UNUSED_GENES
    for genome in _genomes(path):
        if len(genome) != expected:
            raise UserError(
                f"{path} has a genome of {len(genome):,} genes, but this architecture takes {expected:,} "
                f"({wiring.weight_count:,} weights and {_UNUSED_GENES} unused). Choose the arch= that it was "
                "evolved with; the authors' files are arch=rnn_notime."
            )
        genes += genome
    values = _WEIGHT_OF_GENE[np.frombuffer(genes, np.uint8).reshape(-1, expected)]
    weights = np.empty((len(values), wiring.weight_count), np.float32)
    blocks, start = wiring.split(weights), 0
    for block in (blocks[name] for name in _FILE_ORDER if name in blocks):
        block[:] = values[:, start : start + block[0].size].reshape(block.shape)
        start += block[0].size
    # The file has the clock after the sensations.
    in_file = sorted(wiring.inputs, key=lambda label: label == "clock")
    blocks["input_weights"][:] = blocks["input_weights"][..., [in_file.index(label) for label in wiring.inputs]]
    return weights


def _genomes(path: Path) -> Iterator[bytearray]:
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is over {_MAX_BYTES // 10**6} MB, more than any population takes. Check the path.")
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield from _parse(lines, path)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _parse(lines: Iterable[str], path: Path) -> Iterator[bytearray]:
    genome, inside, begun = bytearray(), False, False
    for number, line in enumerate(map(str.strip, lines), start=1):
        if not line:
            continue
        if not inside and line[:8].upper() == "GENOTYPE":
            genome, inside, begun = bytearray(), True, True
        elif inside and line[:4].upper() == "END":
            inside = False
            yield genome
        elif inside and line.isdecimal() and len(line) < 9 and int(line) < 256:
            genome.append(int(line))
        else:
            wanted = "a gene from 0 to 255, or END" if inside else "GENOTYPE"
            raise UserError(f"{path}, line {number}: expected {wanted}, found {line[:40]!r}.")
    if inside or not begun:
        raise UserError(f"{path} is empty or cut off: a genome runs from GENOTYPE to END. Copy it again.")
