"""Shows what the compiler has made of a part."""

from textwrap import indent

from agentlab.experiment.lab import Lab
from agentlab.language.printer import printed
from agentlab.language.program import Slot
from agentlab.model.parts import Part


def program_of(lab: Lab, part: type[Part]) -> str:
    """Each of the part's methods as text, in the notation of docs/compiler.md."""
    assembly, plan = lab.engine.assembly, lab.engine.plan
    if plan is None:
        return ""
    sections: dict[str, str] = {}
    varying = plan.divergence.varying if plan.in_lanes else set()
    for call, method in zip(assembly.calls, plan.methods, strict=True):
        if type(assembly.parts[call.part]) is not part:
            continue
        floats = enumerate(plan.facts.floats)
        names = {
            ".".join(("self", *where.path)): Slot("settings", at) for at, where in floats if where.index == call.part
        }
        # A group such as `senses` may have the very rows of one channel. The view has the channel first.
        names |= {f"tick.{name}": slot for name, slot in call.view.items()}
        text = "runs in Python" if method.body is None else printed(method.body, names, varying)
        sections.setdefault(call.method, text)
    return "\n\n".join(f"{name}:\n{indent(text, '    ')}" for name, text in sections.items())


def fixed_floats(lab: Lab, part: type[Part]) -> list[str]:
    """The part's float settings that are compiled in, since they decide a size or what is called."""
    fixed = lab.engine.plan.facts.fixed_floats if lab.engine.plan else []
    return [".".join(where.path) for where in fixed if type(lab.engine.assembly.parts[where.index]) is part]
