"""The Python client. It loads neither numba nor the server."""

from elicitlab.client.client import Client
from elicitlab.client.errors import FunctionError, ServiceError
from elicitlab.client.frames import to_pandas
from elicitlab.client.specs import load_spec
from elicitlab.client.team import Function
from elicitlab.errors import Refusal

__all__ = [
    "Client",
    "Function",
    "FunctionError",
    "Refusal",
    "ServiceError",
    "load_spec",
    "to_pandas",
]
