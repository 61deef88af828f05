"""The base of every DAP model."""

from typing import Any

import anyio.lowlevel
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    # Building them all at import would slow the start.
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, defer_build=True)

    def wire(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


async def build_ahead(*models: type[Model]) -> None:
    """Builds models in idle time, which spares their first request a millisecond or two each."""
    for model in models:
        await anyio.lowlevel.checkpoint()
        model.model_rebuild()
