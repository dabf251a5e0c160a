"""Mesa's drivers, which an application loads, and which take their settings from variables."""

from collections.abc import Mapping

from radbg.capture import aco, ir3, nv50
from radbg.capture.compiler import Compiler, Request

Settings = Mapping[str, str | list[str]]  # a list is added to the user's own


class Drivers(Compiler):
    hint = (
        "an application must compile a shader on RADV, radeonsi, freedreno, turnip or a debug build of "
        "nouveau; for a compiler under another name, give --compiler; for make or cargo, use `radbg wrap`"
    )

    def __init__(self, name: str, *drivers: Settings) -> None:
        self.name, self._drivers = name, drivers

    def variables(self, request: Request) -> dict[str, str]:
        variables = {"MESA_SHADER_CACHE_DISABLE": "true"}  # a cached shader prints nothing
        for driver in self._drivers:
            for name, setting in driver.items():
                words = [request.environment.get(name), *setting] if isinstance(setting, list) else [setting]
                variables[name] = ",".join(filter(None, words))
        if request.check_reloads and aco.VARIABLES in self._drivers:
            variables["ACO_DEBUG"] += f",{aco.UNOPTIMIZED}"
        return variables


DRIVERS = (Drivers("aco", aco.VARIABLES), Drivers("ir3", ir3.VARIABLES), Drivers("nv50", nv50.VARIABLES))
ANY_DRIVER = Drivers("mesa", aco.VARIABLES, ir3.VARIABLES, nv50.VARIABLES)
