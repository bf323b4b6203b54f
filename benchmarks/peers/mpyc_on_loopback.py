"""Runs an MPyC script. Left alone, its parties would listen on every interface."""

import runpy
import sys
from asyncio import BaseEventLoop
from functools import partialmethod

BaseEventLoop.create_server = partialmethod(BaseEventLoop.create_server, host="127.0.0.1")
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
