"""Mahajan, Tong, Lee and Seymour (2025): people's Pavlovian urge to withdraw grows with their uncertainty."""

from agentlab import Part, hookimpl
from agentlab.report import Reproduction
from agentlab_withdrawal.claims import WITHDRAWAL
from agentlab_withdrawal.parts import ApproachOrWithdraw, CuedFear, Instrumental


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [ApproachOrWithdraw, CuedFear, Instrumental]


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    return [WITHDRAWAL]
