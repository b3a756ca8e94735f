"""Usage: schemas.py OPERATOR MODULE... Prints the operator's overloads as JSON, once the modules are imported."""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any

import torch


def describe(argument: Any) -> dict[str, Any]:
    return {
        "name": argument.name,
        "type": str(argument.real_type),
        "keyword_only": argument.kwarg_only,
        "has_default": argument.has_default_value(),
        "default": repr(argument.default_value),
        "out": argument.is_out,
    }


def overloads(operator: str) -> list[dict[str, Any]]:
    return [
        {"name": schema.overload_name, "parameters": [describe(argument) for argument in schema.arguments]}
        for schema in torch._C._jit_get_schemas_for_operator(operator)
    ]


def main(operator: str, *modules: str) -> None:
    # Packages log to stdout when they are imported.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        for module in modules:
            importlib.import_module(module)
        json.dump(overloads(operator), answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
