"""The base of the models whose JSON has keys in camel case."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class JsonModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
