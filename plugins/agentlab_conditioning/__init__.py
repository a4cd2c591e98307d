"""Classical conditioning: a chamber, the rule of Rescorla and Wagner, and a reflex that shows the fear."""

from agentlab import Part, hookimpl
from agentlab_conditioning.chamber import Chamber
from agentlab_conditioning.reflex import Reflex
from agentlab_conditioning.rescorla_wagner import RescorlaWagner


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [Chamber, RescorlaWagner, Reflex]
