"""One segment answering one query."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from indexer.analysis.analyzer import Analyzer
from indexer.arrayfile import Array
from indexer.errors import ModelError
from indexer.highlight.highlighter import Highlighter
from indexer.highlight.matches import Matches
from indexer.index import bitset
from indexer.index.postings import DocSet
from indexer.index.terms import BODY, OTHER, TERM, key
from indexer.meaning import has_extra
from indexer.printable import printable
from indexer.query.tree import Node, Phrase, Prefix, Term
from indexer.ranking.hits import Fetched, ScoredDoc, TopDocs
from indexer.ranking.plan import UNCOUNTED, CollectionStatistics, Highlight, Plan
from indexer.ranking.vectors import Neighbor, QueryVector, direction, nearest_of
from indexer.results import LinkedPage, StoredPage
from indexer.rewriting.evidence import Expansion
from indexer.scoring import cosine
from indexer.scoring.exhaustive import ExhaustiveScorer
from indexer.scoring.fetch import Fetcher, stored_page
from indexer.scoring.knn import KnnScorer
from indexer.scoring.matching import having_word, matching
from indexer.scoring.postings_cache import PostingsCache
from indexer.scoring.pruned import PrunedScorer
from indexer.scoring.segment_cache import SegmentCache

_DOC = attrgetter("doc")


def _among_greatest(values: Array, k: int) -> Array:
    """Return a mask of the `k` greatest values, and of those that tie with them."""
    mask: Array = values >= np.partition(values, -k)[-k] if 0 < k < len(values) else np.full(len(values), k > 0)
    return mask


class SegmentSearcher:
    """Searches one segment. It keeps the postings that it has decoded, so make one for each query."""

    def __init__(self, cache: SegmentCache, analyzer: Analyzer) -> None:
        self._cache, self._analyzer, self._segment = cache, analyzer, cache.segment
        self._postings = PostingsCache(cache)
        self._accepted = self.last_counted = cache.live  # The second is the bitset of the hits that were last counted.
        self._last_highlighter: tuple[Plan, Highlighter] | None = None
        self._last_scorer: KnnScorer | None = None

    def statistics(self) -> CollectionStatistics:
        """Return the number of counted docs, their total length in each field, the fields' names and languages."""
        cache, counted = self._cache, self._cache.counted.live
        lengths = cache.lengths.sum(axis=1) - cache.lengths[:, np.flatnonzero(~counted)].sum(axis=1)
        labels, docs, indexes = cache.field_values
        columns = self._segment.columns
        languages = Counter[str]()
        for code, count in enumerate(np.bincount(columns["language"][cache.segment_reader.live]).tolist()):
            languages[columns.labels["language"][code].partition("-")[0]] += count
        return CollectionStatistics(
            pages=int(counted.sum()),
            lengths=tuple(lengths.tolist()),
            version=self._segment.name,
            field_names=tuple({labels[index][0] for index in set(indexes[cache.segment_reader.live[docs]].tolist())}),
            languages=tuple((name, count) for name, count in languages.items() if name and count),
        )

    def doc_freqs(self, leaves: Sequence[Term | Phrase | Prefix], fields: tuple[int, ...]) -> Array:
        cache = self._cache
        counts = self._postings.doc_freqs(leaves, fields, cache.counted)
        if cache.counted is cache.segment_reader:
            return counts
        return np.where(
            counts, counts, UNCOUNTED * (self._postings.doc_freqs(leaves, fields, cache.segment_reader) > 0)
        )

    def hide(self, docs: Array | None) -> None:
        """From now on, leave out of searches the docs in a bitset, for which other members of their groups stand."""
        self._accepted = self._cache.live if docs is None else self._cache.live & ~docs

    def matching(self, node: Node, plan: Plan) -> Array:
        return matching(self._postings, node, plan.field_ids)

    def near(self, node: Node, plan: Plan) -> Array:
        """Return the bitset of the docs that match a tree and are near the plan's vector."""
        if not (scorer := self._knn_scorer(plan)):
            return bitset.empty(self._segment.size)
        return bitset.of_docs(scorer.near(self.matching(node, plan) & self._cache.live), self._segment.size)

    def search(
        self, plan: Plan, k: int, count: bool, pruned: PrunedScorer | None = None, min_competitive: float = 0.0
    ) -> TopDocs:
        """Find the best `k` docs. Those below `min_competitive` are counted, but a pruned scorer leaves them out."""
        postings, cache, matches = self._postings, self._cache, self._accepted
        # The kernel can start from all the live docs if its clauses decide the match, and no count is wanted.
        if count or not (pruned and plan.clauses_decide_match):
            matches = matching(postings, plan.tree, plan.field_ids) & matches
        if pruned and k:
            best = pruned.top_k(postings, cache, matches, k, min_competitive)
            best.sort(reverse=True)
        elif k or plan.min_score is not None:  # With `min_score`, even a count needs the scores.
            docs = bitset.docs_of(matches)
            dates = self._segment.columns["date"] if plan.sort == "date" else None
            if dates is not None and plan.min_score is None:  # Only the newest docs need scores.
                docs = docs[_among_greatest(dates[docs], k)]
            scores = ExhaustiveScorer(postings, cache, plan, docs).scores() if len(docs) else np.zeros(0)
            if plan.min_score is not None:
                docs, scores = docs[scores >= plan.min_score], scores[scores >= plan.min_score]
                matches = bitset.of_docs(docs, self._segment.size)
            best = self._best(docs, scores, k, dates)
        else:
            best = []
        hits = self._hits(plan, best)
        return self._counted(plan, hits, matches) if count else TopDocs(hits)

    def passage_scores(self, plan: Plan, hits: Sequence[ScoredDoc]) -> list[tuple[int, float]]:
        """Return the id and the best passage's score of each of the hits that is in this segment."""
        if not (hits := self._own(hits)):
            return []
        docs = [hit.doc for hit in hits]
        highlighter = self._highlighter(plan, docs)
        scores, rows, factors = highlighter.passage_scores(), highlighter.rows, self._cache.factors(plan)[docs]
        return [(hit.id, scores[rows[hit.doc]] * factor) for hit, factor in zip(hits, factors.tolist(), strict=True)]

    def embed(self, text: str) -> QueryVector | str:
        """Return a text's vector, or the code of a notice that says why there is none."""
        if not has_extra():
            return "no_extra"
        if not (model := self._cache.model):
            return "no_model"
        try:
            return QueryVector.of(model, model.encoder.embed_query(text))
        except ModelError:
            return "damaged_model"

    def page_vectors(self, ids: Sequence[int]) -> list[QueryVector]:
        """Return the mean of the passage vectors of each of these pages that is here and has any."""
        if not ((file := self._cache.segment_reader.vectors) and (model := self._cache.model) and has_extra()):
            return []
        codes, scales = file.vectors.codes, file.vectors.scales
        row_slices = map(file.rows, self._live_docs(ids).tolist())  # A page has a row for each passage.
        means = [direction(codes[rows], scales[rows]) for rows in row_slices if rows.stop > rows.start]
        return [QueryVector.of(model, mean) for mean in means]

    def nearest(self, plan: Plan, required: Node, k: int, also: Sequence[int]) -> list[Neighbor]:
        """Find the `k` nearest pages that match `required`, and the pages whose ids are in `also`."""
        if not (scorer := self._knn_scorer(plan)):
            return []
        allowed = self.matching(required, plan) & self._accepted
        docs, cosines, scores = scorer.nearest(allowed, k, self._live_docs(also))
        scores = scores * self._cache.factors(plan)[docs]

        def match(node: Node) -> Array:
            return np.array(bitset.contains(self.matching(node, plan), docs.tolist()), bool)

        columns = [self._segment.ids[docs], cosines, scores, match(plan.tree)]
        if other := scorer.query.other_language:
            columns += [match(other.pages), np.sum([share * match(leaf) for leaf, share in other.shares], axis=0)]
        return nearest_of(list(map(Neighbor, *(each.tolist() for each in columns))), k, also)

    def search_by_meaning(self, plan: Plan, k: int, count: bool) -> TopDocs:
        """Find the best `k` docs that match the plan's tree and are near its vector, scored by meaning alone."""
        if not (scorer := self._knn_scorer(plan)):
            self.last_counted = bitset.empty(self._segment.size)
            return TopDocs([])
        docs, scores = scorer.matches(self.matching(plan.tree, plan) & self._accepted)
        scores = scores * self._cache.factors(plan)[docs]
        if plan.min_score is not None:
            docs, scores = docs[scores >= plan.min_score], scores[scores >= plan.min_score]
        dates = self._segment.columns["date"] if plan.sort == "date" else None
        hits = self._hits(plan, self._best(docs, scores, k, dates))
        return self._counted(plan, hits, bitset.of_docs(docs, self._segment.size)) if count else TopDocs(hits)

    def fetch(self, plan: Plan, hits: Sequence[ScoredDoc], explain: bool, passages: int) -> Fetched:
        """Return those of the hits that are in this segment, and the pages that it has in any hit's group."""
        groups = {hit.group for hit in hits if hit.group} if plan.statistics.has_groups else ()
        members = [(group, pages) for group in groups if (pages := self._cache.members_of(group))]
        if not (hits := self._own(hits)):
            return Fetched([], members)
        highlighter = self._highlighter(plan, [hit.doc for hit in hits])
        fetcher = Fetcher(self._cache, self._postings, plan, highlighter, self._knn_scorer(plan))
        return Fetched(fetcher.hits(hits, explain, passages), members, fetcher.glosses(hits))

    def pages(self, ids: Sequence[int], sections: bool = False) -> list[StoredPage]:
        return [stored_page(self._segment, doc, with_sections=sections) for doc in self._live_docs(ids).tolist()]

    def pages_of_hits(self, hits: Sequence[ScoredDoc], opening: int | None) -> list[StoredPage]:
        return [stored_page(self._segment, hit.doc, opening=opening) for hit in self._own(hits)]

    def most_linked(self, limit: int) -> list[LinkedPage]:
        """Return the live pages of highest PageRank, the highest first."""
        docs, stored = np.flatnonzero(self._cache.counted.live), self._segment.stored
        best = self._best(docs, self._cache.segment_reader.pagerank[docs], limit)
        return [LinkedPage(stored.url(doc), printable(stored.doc(doc).title), rank) for rank, _, doc in best]

    def expand_word(self, text: str, how: Expansion) -> dict[str, int]:
        """Count the pages of each word that adds a number to a text, is spelt nearly like it, or begins with it."""
        if how == "numbered":
            # The colon sorts just after "9", so this range has the keys in which a digit follows the text.
            keys, entries = self._segment.lexicon.between(key(TERM, BODY, text + "0"), key(TERM, BODY, text + ":"))
            found = zip(keys.after(1).tolist(), self._cache.counted.doc_freqs(entries).tolist(), strict=True)
            return {word.decode(): pages for word, pages in found if pages and word.decode()[len(text) :].isdigit()}
        vocabulary = self._cache.vocabulary
        return vocabulary.fuzzy(text) if how == "fuzzy" else vocabulary.with_prefix(text)

    def has_vector_lengths(self, version: str) -> bool:
        known_version, _ = self._cache.vector_lengths
        return known_version == version

    def cosine_terms(self) -> dict[str, int]:
        return cosine.doc_freqs(self._cache.counted, self._analyzer)

    def set_vector_lengths(self, statistics: CollectionStatistics, doc_freqs: dict[str, int]) -> None:
        vector_lengths = cosine.vector_lengths(self._segment, self._analyzer, doc_freqs, statistics.pages)
        self._cache.vector_lengths = statistics.version, vector_lengths

    def _live_docs(self, ids: Sequence[int]) -> Array:
        docs = self._segment.docs_with(ids)
        return docs[self._cache.segment_reader.live[docs]]

    def _knn_scorer(self, plan: Plan) -> KnnScorer | None:
        """Return the scorer of the plan's vector, or None if this segment has no usable vectors of the same model."""
        knn, file, model = plan.knn, self._cache.segment_reader.vectors, self._cache.model
        if not (knn and file and model and model.file.meta["identity"] == knn.vector.model and has_extra()):
            return None
        if not (self._last_scorer and self._last_scorer.query is knn):
            self._last_scorer = KnnScorer(file, knn)
        return self._last_scorer

    def _hits(self, plan: Plan, best: list[tuple[float, int, int]]) -> list[ScoredDoc]:
        """Turn (score, ~id, doc) triples into hits, with their URLs and, when sorting by date, their dates."""
        urls, name = self._segment.stored.urls([doc for _, _, doc in best]), self._segment.name
        hits = [
            ScoredDoc(score, ~inverted_id, url, name, doc)
            for (score, inverted_id, doc), url in zip(best, urls, strict=True)
        ]
        if plan.statistics.has_groups:
            groups = self._cache.segment_reader.site.groups
            hits = [replace(hit, group=int(groups[hit.doc])) for hit in hits]
        if plan.sort == "date":
            return [replace(hit, date=int(self._segment.columns["date"][hit.doc])) for hit in hits]
        return hits

    def _own(self, hits: Sequence[ScoredDoc]) -> list[ScoredDoc]:
        """Return those of the hits that are in this segment, in the order of their docs."""
        name = self._segment.name
        return sorted([hit for hit in hits if hit.segment == name], key=_DOC)

    def _best(self, docs: Array, scores: Array, k: int, dates: Array | None = None) -> list[tuple[float, int, int]]:
        """Return the best `k` docs in order, by score or, if `dates` is given, by date and then score.

        Each is (score, ~id, doc), as the pruning kernel gives them. The lower id wins a tie.
        """
        kept = _among_greatest(scores if dates is None else dates[docs], k)
        docs, scores = docs[kept], scores[kept]
        ids = self._segment.ids[docs]
        # `lexsort` sorts by its last key first.
        order = np.lexsort((ids, -scores) if dates is None else (ids, -scores, -dates[docs].astype(np.int64)))[:k]
        return list(zip(scores[order].tolist(), (~ids[order]).tolist(), docs[order].tolist(), strict=True))

    def _counted(self, plan: Plan, hits: list[ScoredDoc], matches: Array) -> TopDocs:
        """Return the hits with the counts of the matches, of those that have every word, and of the facets."""
        full = self.last_counted = matches
        for _, leaf in plan.words:
            full = full & having_word(self._postings, leaf, plan)
        return TopDocs(hits, *self._cache.facets.count(matches, full, self._segment.compiled))

    def _highlighter(self, plan: Plan, some: list[int]) -> Highlighter:
        """Return a highlighter for the docs. The one that scored their passages is used again to fetch them."""
        if self._last_highlighter:
            last_plan, last = self._last_highlighter
            if last_plan.highlights is plan.highlights and last.rows.keys() >= set(some):
                return last
        docs = np.array(some)
        wanted, fields = DocSet.of(docs, self._segment.size), plan.field_ids

        def occurrences(highlight: Highlight, field: int) -> Array:
            found = self._postings.occurrences(highlight.leaf, fields, field, wanted)
            if highlight.unless is None or not len(found):
                return found
            has_word = bitset.contains(self._postings.bitset(highlight.unless, fields), some)
            return found[~np.isin(found >> 32, docs[np.array(has_word, bool)])]

        body, other = (
            [occurrences(each, field) for each in plan.highlights if field in fields] for field in (BODY, OTHER)
        )
        matches = Matches.of([(each.width, each.weight) for each in plan.highlights], body, other, docs)
        highlighter = Highlighter(self._analyzer, self._segment, docs, matches, plan.passage_width)
        self._last_highlighter = plan, highlighter
        return highlighter
