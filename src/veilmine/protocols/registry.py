"""The protocols that mine beside `shares`, which always finds the vocabulary and the bins.

Each module has two functions:

    site(session: Session, job: Job) -> Protocol      a site's side; refuses a job that it cannot do
    helper(channel: Channel) -> Callable[[], None]    the helper's side, if it has one

The helper makes its side at the lead's first `Handover`, and calls it once for each.
"""

from importlib import import_module
from types import ModuleType
from typing import Literal

from veilmine.net.messages import Message

Name = Literal["paillier", "fdm"]


class Handover(Message, frozen=True):
    """The lead tells the helper that the next exchange belongs to this protocol."""

    protocol: Name


def load(name: Name) -> ModuleType:
    return import_module(f"veilmine.protocols.{name}")
