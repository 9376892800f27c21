"""A query weighed against the whole collection, as Lucene's Weight is: all that a segment needs to answer it."""

import math
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from indexer.index.terms import BODY, FIELDS, HEADINGS, TITLE
from indexer.moves import Move
from indexer.query.options import Model, Sort
from indexer.query.tree import NOTHING, Boolean, Leaf, Node, Term
from indexer.ranking.vectors import KnnQuery
from indexer.rewriting.glosses import Gloss

Field = Annotated[int, Meta(ge=0, lt=len(FIELDS))]
# Pairs of terms are scored in each of these fields separately, or a long body would leave the others nothing to add.
PAIR_FIELDS = (BODY, TITLE, HEADINGS)
# A segment gives this as the count of a leaf that only its uncounted docs have, such as those of an old version.
UNCOUNTED = 1 << 32


class CollectionStatistics(NamedTuple):
    pages: int  # A page's versions and copies count once.
    lengths: tuple[int, ...]  # This is the total number of words in each field.
    version: str  # This changes with each commit.
    meaning: bool = False  # Search by meaning is turned on.
    has_groups: bool = False
    has_shared_groups: bool = False  # Some group has pages on several shards.
    versions: tuple[str, ...] = ()  # These are their labels.
    hides_anchors: bool = False
    field_names: tuple[str, ...] = ()  # These are the names of the custom fields.
    hides_pages: bool = False  # The reader may not see every page.
    moves: tuple[Move, ...] = ()
    valid_until: float = math.inf  # At this Unix time a page expires.
    languages: tuple[tuple[str, int], ...] = ()  # Each is a primary subtag, and the number of docs that have it.


class FieldWeight(NamedTuple):
    """An occurrence counts for weight / (base + slope * the field's length), and at most `max_freq` of them count."""

    field: Field
    weight: float
    base: float
    slope: float
    max_freq: float


class Clause(Struct, gc=False):
    """A page that has the leaf scores weight * saturate(its frequency) + bonus."""

    leaf: Leaf
    weight: float
    bonus: float
    label: str  # This is its name in an explanation.
    required: bool = False


class TermPair(NamedTuple):
    """Two neighbouring terms of the query, which score for being near each other."""

    first: int  # This and `second` are indexes of clauses.
    second: int
    distance: int  # They are this many positions apart in the query.
    weight: float


class Highlight(NamedTuple):
    leaf: Leaf
    width: int  # The leaf covers this many positions.
    weight: float
    unless: Leaf | None = None  # It counts only in pages that lack this.


class WantedVersion(Struct, frozen=True, gc=False):
    """What says which of a manual's versions is wanted, in order of weight. If nothing does, the current one is."""

    typed: tuple[str, ...] = ()  # Any of these may name a version.
    reader: tuple[str, str] = ("", "")  # This is the host of the page that the reader is on, and its version's name.
    stated: tuple[tuple[str, str], ...] = ()  # Each is a prefix from [sites], and its `current_version`.


class Demotion(Struct, frozen=True, gc=False):
    """How much of their scores pages lose for being out of date, and what their sites multiply them by."""

    recency: float = 0.0  # The oldest pages lose this share.
    other_versions: float = 0.0  # The pages of a version that is not wanted lose this share.
    wanted: WantedVersion = WantedVersion()
    boosts: tuple[tuple[str, float], ...] = ()  # Each is a prefix from [sites], and its `boost`.


class Contender(Struct, frozen=True, gc=False, array_like=True):
    """A shard's best match in a group that has pages on other shards too."""

    group: int
    order: tuple[int, ...]  # The least is shown. The last number is the page's id.
    labels: tuple[tuple[str, str], ...]  # These are the facets and labels of all the group's matches.

    @property
    def id(self) -> int:
        return self.order[-1]


class Collapse(Struct, frozen=True, gc=False):
    """How one member of each group is chosen. It is apart from the plan's tree, which later steps narrow."""

    tree: Node
    words: tuple[Leaf, ...] = ()
    first: Node = NOTHING  # These pages were asked for by a pin or by their URLs.
    by_meaning: Node | None = None  # A page that matches this, and is near the plan's vector, matches too.
    wanted: WantedVersion = WantedVersion()
    languages: tuple[str, ...] = ()  # The one that is preferred most is first.
    winners: tuple[Contender, ...] = ()  # Remote shards have settled these groups among themselves.


class Plan(Struct, frozen=True, gc=False):
    model: Model
    tree: Node
    field_ids: tuple[Field, ...]  # The body comes first.
    fields: tuple[FieldWeight, ...]
    statistics: CollectionStatistics
    # The required clauses come before the others. In each group, those that can score most come first.
    clauses: list[Clause] = []
    # If this is true, a page matches when it has all the required clauses or, if none is required, any clause.
    clauses_decide_match: bool = False
    pairs: list[TermPair] = []
    link_weight: float = 0.0
    demotion: Demotion | None = None
    pasted_ids: tuple[int, ...] = ()  # These pages come first, because their URL was pasted as the query.
    prefer: tuple[str, ...] = ()
    boost: float = 0.0
    min_score: float | None = None
    words: list[tuple[str, Leaf]] = []  # Each query word is here as typed, for total_full and Hit.missing.
    joined: tuple[Term, ...] = ()  # These words are pairs of characters that the dictionary lacks.
    glosses: tuple[Gloss, ...] = ()
    highlights: list[Highlight] = []
    passage_width: int = 0  # A passage is this many positions long.
    sort: Sort = "relevance"
    knn: KnnQuery | None = None
    collapse: Collapse | None = None

    @property
    def base_score(self) -> float:
        """A preferred page gains `boost * (its text score + base_score)`.

        It is 1 if there are no clauses, since the text score is then 0 and a boost would do nothing.
        """
        return 0.0 if self.clauses else 1.0


def narrowed(plan: Plan, *required: Node) -> Plan:
    """Return a plan that scores the same, but matches only the pages that also match every required node."""
    return replace(plan, tree=Boolean("and", (plan.tree, *required)), clauses_decide_match=False)
