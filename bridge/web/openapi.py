"""The OpenAPI document, made from the routes' models."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bridge.outputs.reply import Reply

Json = dict[str, Any]

_MODE: Literal["validation"] = "validation"
_PREFER = {"name": "Prefer", "in": "header", "schema": {"type": "string", "examples": ["respond-async"]}}


class Operation(NamedTuple):
    method: str
    path: str
    name: str
    summary: str
    answers: dict[int, type[BaseModel] | None]
    """The model for each HTTP status, or None for plain text."""
    query: type[BaseModel] | None = None
    body: type[BaseModel] | None = None
    public: bool = False
    text_types: tuple[str, ...] = ()
    """The media types in which it can also answer."""


def openapi_document(operations: Sequence[Operation]) -> Json:
    used = {
        model: None
        for operation in operations
        for model in (Reply, operation.body, *operation.answers.values())
        if model
    }
    references, schemas = models_json_schema(
        [(model, _MODE) for model in used], ref_template="#/components/schemas/{model}"
    )

    def content(model: type[BaseModel] | None) -> Json:
        if model is None:
            return {"content": {"text/plain": {"schema": {"type": "string"}}}}
        return {"content": {"application/json": {"schema": references[model, _MODE]}}}

    paths: dict[str, Json] = {}
    for operation in operations:
        answers: dict[str, Json] = {
            str(status): {"description": "Done" if status == 200 else "Accepted", **content(model)}
            for status, model in operation.answers.items()
        }
        for media_type in operation.text_types:
            answers["200"]["content"][media_type] = {"schema": {"type": "string"}}
        answers["4XX"] = {"description": "Rejected, halted or busy. `code` and `message` say why", **content(Reply)}
        answers["5XX"] = {"description": "Failed or partial. `code` and `message` say why", **content(Reply)}
        paths.setdefault(operation.path, {})[operation.method.lower()] = {
            "operationId": operation.name,
            "summary": operation.summary,
            "security": [] if operation.public else [{"token": []}],
            "parameters": _parameters(operation),
            "responses": answers,
            **({"requestBody": {"required": True, **content(operation.body)}} if operation.body else {}),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "denodo-purview-bridge", "version": version("denodo-purview-bridge")},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(operation: Operation) -> list[Json]:
    parameters: list[Json] = [_PREFER] if operation.body and 202 in operation.answers else []
    if "{run}" in operation.path:
        parameters.append(
            {"name": "run", "in": "path", "required": True, "schema": {"type": "string", "pattern": "^[0-9a-f-]+$"}}
        )
    schema = operation.query.model_json_schema() if operation.query else {}
    for name, field in schema.get("properties", {}).items():
        # A query has no null: an optional parameter is left out.
        plain = {key: value for key, value in field.items() if key != "anyOf" and value is not None}
        plain |= field.get("anyOf", [{}])[0]
        parameters.append(
            {"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": plain}
        )
    return parameters
