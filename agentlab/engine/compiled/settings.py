"""`self` in compiled code: floats are data, so that a sweep over them compiles once; the rest are compiled in."""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.errors import TypingError
from numba.core.rewrites import Rewrite, register_rewrite
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, register_model

from agentlab.engine.compiled.vectors import Builder, Vector
from agentlab.engine.compiled.views import Geometry, Memory, TickView, View, ViewModel


class SettingsView(View):
    def __init__(self, geometry: Geometry, floats: dict[str, int], fixed: dict[str, Any]) -> None:
        self.floats, self.fixed = floats, fixed
        super().__init__(geometry, "self", floats, fixed)


register_model(SettingsView)(ViewModel)


@register_rewrite("before-inference")
class _InlineFixed(Rewrite):
    """Makes `self.hidden` and `len(tick.inputs)` constants, so that a branch not taken is never typed."""

    def __init__(self, state: Any) -> None:
        arguments = zip(state.func_ir.arg_names, state.args, strict=False)
        self.arguments = {name: kind for name, kind in arguments if isinstance(kind, View)}

    def match(self, function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        self.block, self.found = block, []
        sizes: dict[str, int] = {}
        lens = set()
        for assign in block.find_insts(ir.Assign) if self.arguments else ():
            value, operation = assign.value, getattr(assign.value, "op", None)
            owner = self.arguments.get(value.value.name) if operation == "getattr" else None
            if isinstance(owner, SettingsView) and value.attr in owner.fixed:
                self.found.append((assign, owner.fixed[value.attr]))
            elif isinstance(owner, TickView) and value.attr in owner.slots and owner.slots[value.attr].shape:
                sizes[assign.target.name] = owner.slots[value.attr].shape[0]
            elif isinstance(value, ir.Global) and value.value is len:
                lens.add(assign.target.name)
            elif operation == "call" and value.func.name in lens and value.args and value.args[0].name in sizes:
                self.found.append((assign, sizes[value.args[0].name]))
        return bool(self.found)

    def apply(self) -> Any:
        for assign, constant in self.found:
            assign.value = ir.Const(constant, assign.loc)
        return self.block


@infer_getattr
class _Attributes(AttributeTemplate):
    key = SettingsView

    def generic_resolve(self, settings: SettingsView, name: str) -> Any:
        if name not in settings.floats:
            raise TypingError(
                f"self.{name} is not a field or property holding a number, bool, string or None. "
                "Declare a table as a Constant, and write a helper as a function of the module."
            )
        return types.float32


@lower_getattr_generic(SettingsView)
def _get_float(context: Any, builder: Builder, settings: SettingsView, pointers: Vector, name: str) -> Vector:
    return Memory(builder, settings, pointers).number("settings", settings.floats[name])
