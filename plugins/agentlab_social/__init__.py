"""Emotion between agents: moral feelings in dilemmas, empathy in food sharing, and fear as an alarm."""

from agentlab import Part, hookimpl
from agentlab.report import Reproduction
from agentlab_social import alarm, claims, dilemma, sharing


@hookimpl
def agentlab_parts() -> list[type[Part]]:
    return [
        *(dilemma.Dilemma, dilemma.Utilitarian, dilemma.Guilt, dilemma.Equality, dilemma.Kindness),
        *(sharing.Sharing, sharing.Empathy, sharing.Passive),
        *(alarm.Alarm, alarm.Fright),
    ]


@hookimpl
def agentlab_reproductions() -> list[Reproduction]:
    return [claims.DILEMMA, claims.SHARING]
