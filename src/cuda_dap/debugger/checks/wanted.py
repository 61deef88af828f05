"""The checks that the user has asked for, in the configuration or with the editor's checkboxes."""

from dataclasses import dataclass, field

from cuda_dap.config.launch import Config

_FLOAT_CHECKS = {"nan", "inf"}


@dataclass
class Wanted:
    """The configuration, and the exception filters that are switched on now."""

    config: Config
    filters: set[str] = field(default_factory=set)

    @property
    def floats(self) -> set[str]:
        return {*self.config.checks, *self.filters} & _FLOAT_CHECKS

    @property
    def writes(self) -> bool:
        return "writes" in self.config.checks or self.is_always

    @property
    def is_always(self) -> bool:
        return self.config.instrument == "always"
