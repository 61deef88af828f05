"""The base of every DAP model."""

from typing import Any

import anyio.lowlevel
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """A part of a DAP message. Its fields are snake_case in Python and camelCase in JSON."""

    # Each model's validator is built at its first use, because building them all at import would slow the start.
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)

    def wire(self) -> dict[str, Any]:
        """Returns the fields as they are sent in a message, without those that are None."""
        return self.model_dump(by_alias=True, exclude_none=True)


async def build_ahead(*models: type[Model]) -> None:
    """Builds the models' validators in idle time. That saves a millisecond or two at each one's first use."""
    for model in models:
        await anyio.lowlevel.checkpoint()
        model.model_rebuild()
