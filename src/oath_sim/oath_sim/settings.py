"""Typed, frozen settings that load from YAML and explain their mistakes."""

import difflib
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from oath_sim.errors import InputError
from oath_sim.files import write_text

MAX_SETTINGS_BYTES = 2**20


class Settings(BaseModel):
    """A group of settings. A file states only what differs from the defaults."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:  # a heading whose entries are all commented out
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(str(key), cls.model_fields, n=1, cutoff=0.0)[0]
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest}'?")
        return given

    @classmethod
    def parse(cls, given: Any, source: str | Path) -> Self:
        """Settings from nested dictionaries; `source` names their origin in an error."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            place = ".".join(map(str, first["loc"]))
            raise InputError(source, f"{place}: {cause}" if place else cause) from error

    @classmethod
    def load(cls, path: str | Path | None) -> Self:
        """Settings from a YAML file, or the defaults for no path."""
        if not path:
            return cls()
        path = Path(path)
        try:
            if path.stat().st_size > MAX_SETTINGS_BYTES:
                raise InputError(path, f"is larger than the {MAX_SETTINGS_BYTES >> 20} MiB limit for settings")
            return cls.parse(yaml.safe_load(path.read_bytes()), path)
        except OSError as error:
            raise InputError(path, error.strerror or str(error)) from error
        except yaml.YAMLError as error:
            raise InputError(path, f"is not valid YAML: {error}") from error

    def save(self, path: Path) -> None:
        write_text(path, yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, default_flow_style=None))

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some settings changed."""
        return self.parse({**dict(self), **changes}, type(self).__name__.lower())
