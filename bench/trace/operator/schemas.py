"""Prints the overloads of the operator that the first argument names, after importing the modules that the others name."""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any


def describe(argument: Any) -> dict[str, Any]:
    return {
        "name": argument.name,
        "type": str(argument.real_type),
        "keyword_only": argument.kwarg_only,
        "has_default": argument.has_default_value(),
        "default": repr(argument.default_value),
        "out": argument.is_out,
    }


def main() -> None:
    # Packages log to stdout when they are imported.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    import torch

    for module in sys.argv[2:]:
        importlib.import_module(module)
    overloads = [
        {"name": schema.overload_name, "parameters": [describe(argument) for argument in schema.arguments]}
        for schema in torch._C._jit_get_schemas_for_operator(sys.argv[1])
    ]
    with answer:
        json.dump(overloads, answer)


main()
