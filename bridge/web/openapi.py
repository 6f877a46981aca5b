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
    """None for plain text."""
    query: type[BaseModel] | None = None
    body: type[BaseModel] | None = None
    public: bool = False


def openapi_document(operations: Sequence[Operation]) -> Json:
    used = {model: None for one in operations for model in (Reply, one.body, *one.answers.values()) if model}
    references, schemas = models_json_schema(
        [(model, _MODE) for model in used], ref_template="#/components/schemas/{model}"
    )

    def content(model: type[BaseModel] | None) -> Json:
        if model is None:
            return {"content": {"text/plain": {"schema": {"type": "string"}}}}
        return {"content": {"application/json": {"schema": references[model, _MODE]}}}

    paths: dict[str, Json] = {}
    for one in operations:
        answers = {
            str(status): {"description": "Done" if status == 200 else "Accepted", **content(model)}
            for status, model in one.answers.items()
        }
        answers["4XX"] = {"description": "Rejected, halted or busy. `code` and `message` say why", **content(Reply)}
        answers["5XX"] = {"description": "Failed or partial. `code` and `message` say why", **content(Reply)}
        paths.setdefault(one.path, {})[one.method.lower()] = {
            "operationId": one.name,
            "summary": one.summary,
            "security": [] if one.public else [{"token": []}],
            "parameters": _parameters(one),
            "responses": answers,
            **({"requestBody": {"required": True, **content(one.body)}} if one.body else {}),
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "denodo-purview-bridge", "version": version("denodo-purview-bridge")},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _parameters(operation: Operation) -> list[Json]:
    found: list[Json] = [_PREFER] if operation.body else []
    if "{run}" in operation.path:
        found.append(
            {"name": "run", "in": "path", "required": True, "schema": {"type": "string", "pattern": "^[0-9a-f-]+$"}}
        )
    schema = operation.query.model_json_schema() if operation.query else {}
    for name, own in schema.get("properties", {}).items():
        # A query has no null: an optional parameter is left out.
        plain = {key: value for key, value in own.items() if key != "anyOf" and value is not None} | own.get(
            "anyOf", [{}]
        )[0]
        found.append({"name": name, "in": "query", "required": name in schema.get("required", ()), "schema": plain})
    return found
