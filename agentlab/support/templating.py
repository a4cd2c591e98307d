"""Fills the files in templates/."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    """The text of templates/TEMPLATE.jinja, filled with `values`. In a page they are escaped."""
    environment = Environment(
        loader=PackageLoader("agentlab"),
        autoescape=template.endswith(".html"),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)
