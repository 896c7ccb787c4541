"""The way into _inductor.py. Importing Inductor takes seconds, so that waits until the program does so itself."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

INDUCTOR = "torch._inductor.compile_fx"

enabled = False


def set_enabled(value: bool) -> None:
    global enabled
    enabled = value
    if enabled and INDUCTOR in sys.modules:
        install()
    elif enabled and AfterInductor not in sys.meta_path:
        sys.meta_path.insert(0, AfterInductor)


def install() -> None:
    importlib.import_module("._inductor", __package__)


class AfterInductor:
    """Finds Inductor as Python would, with a loader that goes on to `install`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path, target) if name == INDUCTOR else None
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_install(module: ModuleType) -> None:
                execute(module)
                install()

            spec.loader.exec_module = execute_and_install
        return spec
