"""How a result came about."""

from msgspec import Struct

from veilmine.options import Reveal


class Run(Struct, kw_only=True):
    protocol: str
    reveal: Reveal
    min_rows: int = 1
    seconds: float = 0.0
    rounds: int = 0
    bytes_sent: dict[str, int] = {}
    """By site."""
    helper_bytes_sent: int = 0
    sites: list[str] = []
    rehearsal: bool = True
    job: dict[str, object] = {}
    """The job's options, as `encode_job` gives them."""
    notes: list[str] = []
    """What the analyst should know, such as a column that was set aside."""
    consortium: str | None = None
    """The fingerprint of a real consortium."""
    job_id: str | None = None
    signatures: dict[str, str] = {}
    """Each site's signature on the result, in hexadecimal."""
