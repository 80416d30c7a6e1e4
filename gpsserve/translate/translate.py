"""The entry point: a model and a language in, source text out."""

from importlib import import_module
from typing import Any

from gpsserve.model.model import Model
from gpsserve.translate.options import checked_options
from gpsserve.translate.plan import lower


def translate(model: Model, to: str, **options: Any) -> str:
    """Write `model` in one of LANGUAGES. `options` are the fields of `Options`."""
    language = to.lower()
    checked = checked_options(language, options)
    return import_module(f"gpsserve.translate.languages.{language}").write(lower(model), checked)
