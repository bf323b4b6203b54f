"""Turns a file, a database query, a frame or a list into a site's baskets or table."""

from veilmine.data.readers.codes import load_map
from veilmine.data.readers.deal import deal
from veilmine.data.readers.formats import site_name
from veilmine.data.readers.predicting import read_frame, understand
from veilmine.data.readers.read import read

__all__ = ["deal", "load_map", "read", "read_frame", "site_name", "understand"]
