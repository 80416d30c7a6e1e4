"""Groves and models as the messages that describe them, and what the client makes of those."""

from dataclasses import asdict
from typing import Any

from gpsserve.model.inputs import CategoryInput, Input, Level, Levels, NumberInput, Target
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.model import Model, Origin
from gpsserve.model.roles import ROLES
from gpsserve.serving.core.registry import ServedGrove
from gpsserve.serving.core.scorer import Scorer
from gpsserve.serving.protocols.messages import v1
from gpsserve.serving.protocols.sparse import predictor_fields


def model_id(scorer: Scorer) -> Any:
    origin = scorer.model.origin
    return v1.ModelId(
        grove=scorer.grove, fingerprint=scorer.fingerprint, path=origin.path, point=origin.point
    )


def grove_summary(served: ServedGrove) -> Any:
    grove = served.grove
    return v1.GroveSummary(
        name=served.name,
        target=grove.target.name,
        family=grove.family,
        link=grove.link,
        **grove.target.roles,
        fingerprint=served.fingerprint,
        paths=[
            v1.PathSummary(name=path.name, elasticity=path.elasticity, points=len(path.coefficients))
            for path in grove.paths
        ],
    )


def description(served: ServedGrove, scorer: Scorer) -> Any:
    model = scorer.model
    return v1.DescribeGroveReply(
        grove=grove_summary(served),
        model=model_id(scorer),
        size=len(model.terms),
        parameters=model.origin.parameters,
        inputs=[
            v1.Input(
                name=item.name,
                levels=_levels_message(item.levels) if isinstance(item, CategoryInput) else None,
                filled=item.fill is not None,
            )
            for item in model.inputs
        ],
        classes=_levels_message(model.target.classes) if model.target.classes else None,
        **predictor_fields(scorer.predictors),
        missing_codes=v1.MissingCodes(**asdict(model.missing_codes)) if model.missing_codes else None,
    )


def _levels_message(levels: Levels) -> Any:
    field = "numbers" if levels.numeric else "spellings"
    items = [v1.Level(name=level.name, **{field: level.matches}) for level in levels.items]
    return v1.Levels(numeric=levels.numeric, items=items)


def _described_levels(message: Any) -> Levels:
    items = (Level(item.name, tuple(item.numbers or item.spellings)) for item in message.items)
    return Levels(tuple(items), message.numeric)


def described_model(message: Any) -> Model:
    """Give a model with the inputs and target that are described, and no terms: enough to read records."""
    inputs: list[Input] = [
        CategoryInput(item.name, _described_levels(item.levels), 0, None)
        if item.HasField("levels")
        else NumberInput(item.name, None)
        for item in message.inputs
    ]
    grove, point = message.grove, message.model
    classes = _described_levels(message.classes) if message.HasField("classes") else None
    elasticity = next(_elasticity(path) for path in grove.paths if path.name == point.path)
    origin = Origin(grove.name, grove.family, point.path, elasticity, point.point, {}, {})
    codes = MissingCodes(tuple(message.missing_codes.numbers), tuple(message.missing_codes.spellings))
    target = Target(grove.target, classes, **_roles(grove))
    return Model(target, grove.link, tuple(inputs), (), (), 0.0, origin, missing_codes=codes)


def plain_summary(message: Any) -> dict[str, Any]:
    return {
        **_fields(message, "name", "target", "family", "link", "fingerprint"),
        **_roles(message),
        "paths": [
            {"name": path.name, "elasticity": _elasticity(path), "points": path.points}
            for path in message.paths
        ],
    }


def _roles(grove: Any) -> dict[str, str | None]:
    return {role: getattr(grove, role) if grove.HasField(role) else None for role in ROLES}


def _elasticity(path: Any) -> float | None:
    return path.elasticity if path.HasField("elasticity") else None


def plain_description(message: Any) -> dict[str, Any]:
    return {
        **plain_summary(message.grove),
        **_fields(message.model, "fingerprint", "path", "point"),
        "size": message.size,
        "parameters": dict(message.parameters),
        "classes": _level_names(message.classes),
        "missing_codes": message.missing_codes.spellings[:],
        "inputs": [
            {**_fields(item, "name", "filled"), "levels": _level_names(item.levels)}
            for item in message.inputs
        ],
    }


def _fields(message: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(message, name) for name in names}


def _level_names(levels: Any) -> list[str] | None:
    return [level.name for level in levels.items if level.spellings or level.numbers] or None
