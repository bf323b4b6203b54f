"""A job: what an analyst asks of the sites."""

from fractions import Fraction
from typing import Annotated, Literal, get_args

import msgspec

from veilmine.errors import InputError, PeerError
from veilmine.options.values import Items, Names, Pairs, about, exact_fraction, flag

ROW_LIMIT = 2**31 - 1
"""With at most this many pooled rows, nothing overflows 64 bits."""
DEPTH_LIMIT = 100

Reveal = Literal["patterns", "rounded", "exact"]
REVEALS: tuple[Reveal, ...] = get_args(Reveal)
"""From the least disclosure to the most."""
MERGE_RULES = ("first", "sum", "min", "max", "product")
Count = Annotated[int, msgspec.Meta(ge=1, le=ROW_LIMIT)]
Order = Literal["lift", "confidence", "support", "length", "items"]


class Job(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    omit_defaults=True,
    forbid_unknown_fields=True,
    tag_field="task",
):
    """What every job has. The defaults are a rehearsal's; a consortium sets stricter ones."""

    protocol: Annotated[
        Literal["shares", "paillier", "fdm", "vault", "pooled"],
        about("shares, paillier, fdm, vault (trees) or pooled (no privacy)."),
    ] = "shares"
    reveal: Annotated[Reveal, about("What the result holds: patterns, rounded or exact.")] = "exact"
    min_rows: Annotated[
        int, about("Report nothing that covers fewer pooled rows.", "K", ge=1, le=10**6)
    ] = 1
    max_rows: Annotated[
        int,
        about("A public bound on the pooled rows; lower is faster.", "N", ge=1, le=ROW_LIMIT),
    ] = ROW_LIMIT
    key_bits: Annotated[
        Literal[2048, 3072, 4096], about("Paillier and RSA key size: 2048, 3072 or 4096.")
    ] = 3072
    helper: Annotated[str | None, about("Under paillier, a site that plays helper.", "SITE")] = None
    data: Annotated[str | None, about("The sites' data set or cohort to mine.", "NAME")] = None
    linked: Annotated[bool, about("Match records by each site's id column.")] = False
    merge: Annotated[
        Pairs, about("How matched records merge: first, sum, min, max or product.", "COL=RULE")
    ] = {}
    categorical: Annotated[Names, about("Columns to take as categories.", "all|COL,...")] = ()
    ignore: Annotated[Names, about("Columns to leave out.", "COL,...")] = ()

    @property
    def task(self) -> str:
        return str(self.__struct_config__.tag)

    def __post_init__(self) -> None:
        for column, rule in self.merge.items():
            if rule not in MERGE_RULES:
                raise InputError(f"--merge {column}={rule}: use one of {', '.join(MERGE_RULES)}.")
        if self.min_rows > self.max_rows:
            raise InputError("--min-rows is above --max-rows. Lower it.")
        if self.merge and not self.linked:
            raise InputError("--merge is for overlapping records. Add --id-column.")
        if self.linked and self.protocol in ("paillier", "fdm"):
            raise InputError(
                f"{self.protocol} cannot match records by id. Use --protocol shares, or the vault."
            )
        if self.protocol == "shares" and "product" in self.merge.values():
            raise InputError("The merge rule 'product' needs --protocol vault or pooled.")
        if self.helper is not None and self.protocol != "paillier":
            raise InputError("--helper needs --protocol paillier.")
        if self.protocol == "vault" and self.task != "tree":
            raise InputError("The vault grows trees only. For rules, use --protocol shares.")
        if self.protocol == "fdm":
            self._needs("exact", "--protocol fdm", "its initiator sees pooled counts")
        if self.helper is not None:
            self._needs("exact", "--helper", "that site sees every total")

    def _needs(self, level: Reveal, option: str, why: str) -> None:
        if REVEALS.index(self.reveal) < REVEALS.index(level):
            raise InputError(f"{option} needs --reveal {level}, because {why}.")

    def _check_proportion(self, name: str, *, zero: bool = False, mend: str = "") -> None:
        value = getattr(self, name)
        if value is not None and not (0 < value <= 1 or (zero and value == 0)):
            raise InputError(
                f"{flag(name)} {float(value):g} is not a proportion "
                f"{'from' if zero else 'above'} 0 and up to 1. "
                f"Write ten per cent as 0.1 or 10%.{mend}"
            )


class PatternsJob(Job, frozen=True, kw_only=True):
    """What itemsets and rules have in common."""

    min_support: Annotated[
        Fraction | None, about("The least share of baskets, such as 0.01 or 1%.", "S")
    ] = None
    min_count: Annotated[Count | None, about("The least number of baskets.", "N")] = None
    top: Annotated[Count | None, about("The K with most support, and any that tie.", "K")] = None
    min_length: Annotated[int, about("The fewest items.", "K", ge=1)] = 1
    max_length: Annotated[Count | None, about("The most items.", "K")] = None
    exclude: Annotated[Items, about("An item to leave out.", "ITEM")] = ()
    bins: Annotated[
        int, about("The most ranges for a table's numeric column.", "N", ge=2, le=32)
    ] = 8
    sort: Annotated[Order | None, about("lift, confidence, support, length or items.")] = None
    max_results: Annotated[
        int, about("Refuse a search that finds more itemsets or rules.", "N", ge=1, le=10**8)
    ] = 2_000_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if [self.min_support, self.min_count, self.top].count(None) != 2:
            raise InputError("Give one of --min-support, --min-count and --top.")
        self._check_proportion("min_support", mend=" For a number of baskets, use --min-count.")
        if self.max_length is not None and self.max_length < self.min_length:
            raise InputError("--max-length is below --min-length. Raise it.")
        if self.top is not None:
            self._needs("rounded", "--top", "its search shows roughly what each support is")
        if self.sort in ("lift", "confidence", "support"):
            self._needs("rounded", f"--sort {self.sort}", "the order would show the measures")


class ItemsetsJob(PatternsJob, frozen=True, kw_only=True, tag="itemsets"):
    """Find the frequent itemsets."""

    closed: Annotated[bool, about("Only itemsets with no superset of equal support.")] = False
    maximal: Annotated[bool, about("Only itemsets with no frequent superset.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sort in ("lift", "confidence"):
            raise InputError(f"Itemsets have no {self.sort}. Sort by support, length or items.")
        if self.top is not None and self.maximal:
            raise InputError("What is maximal depends on a threshold. Use --min-support.")


class RulesJob(PatternsJob, frozen=True, kw_only=True, tag="rules"):
    """Find the association rules."""

    min_confidence: Annotated[
        Fraction | None, about("The least confidence, such as 0.8 or 80%.", "C")
    ] = None
    min_lift: Annotated[Fraction | None, about("The least lift.", "L")] = None
    antecedent: Annotated[Items, about("The left side holds one of these.", "ITEM")] = ()
    consequent: Annotated[Items, about("The right side holds only these.", "ITEM")] = ()
    drop_redundant: Annotated[
        bool, about("Drop a rule when a more general one is as confident.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_confidence is None:
            raise InputError("Rules need --min-confidence, such as 0.5 or 50%.")
        self._check_proportion("min_confidence", zero=True)
        if self.min_lift is not None:
            self._needs("exact", "--min-lift", "lift is a product of counts")
        if self.drop_redundant:
            self._needs("exact", "--drop-redundant", "it compares confidences with each other")


class TreeJob(Job, frozen=True, kw_only=True, tag="tree"):
    """Grow a decision tree."""

    target: Annotated[str, about("The column to predict.", "COLUMN")] = ""
    max_depth: Annotated[int, about("The most splits on a path.", "D", ge=0, le=DEPTH_LIMIT)] = (
        DEPTH_LIMIT
    )
    min_gain: Annotated[Fraction | None, about("The least gain of a split, in bits.", "G")] = None
    prune: Annotated[
        Fraction | None, about("Take from each gain what chance gives at this level.", "P")
    ] = None
    positive: Annotated[str | None, about("The class that matters.", "CLASS")] = None
    cutoff: Annotated[
        Fraction | None, about("A node takes the --positive class at this proportion.", "P")
    ] = None
    holdout: Annotated[
        Fraction | None, about("Score the tree on this share of rows, kept back.", "FRACTION")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.target:
            raise InputError("A tree needs --target, the column to predict.")
        if self.min_gain is not None and not 0 <= self.min_gain <= 8:
            raise InputError("--min-gain is in bits, from 0 to 8. Try 0.01.")
        for name in ("prune", "cutoff", "holdout"):
            self._check_proportion(name)
        if self.holdout == 1:
            raise InputError("--holdout 1 leaves no row to learn from. Try 0.2.")
        if self.cutoff is not None and self.positive is None:
            raise InputError("--cutoff needs --positive, the class that it is for.")
        if self.holdout is not None:
            self._needs("rounded", "--holdout", "a score is a measure")


AnyJob = ItemsetsJob | RulesJob | TreeJob


def encode_job(job: AnyJob) -> bytes:
    """The job as JSON, with its fractions exact."""
    return msgspec.json.encode(job, enc_hook=str, order="deterministic")


def decode_job(data: bytes) -> AnyJob:
    try:
        return msgspec.json.decode(data, type=AnyJob, dec_hook=lambda _, raw: exact_fraction(raw))
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise PeerError(f"The job is malformed: {error}") from None
