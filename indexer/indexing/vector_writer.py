"""Giving a commit's segments the vectors that are known for their passages. It embeds nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from indexer.arrayfile import Array, ArrayFile
from indexer.index.manifest import FOLDER, Embeddings, Manifest, new_name
from indexer.index.snapshot import SegmentReader, Snapshot
from indexer.index.vector_file import PassageTable, VectorFile, write_vector_file
from indexer.indexing.passages import passage_table
from indexer.meaning.cache import FILE_NAME, VectorCache

_BATCH = 4096  # passages


def with_vectors(folder: Path, manifest: Manifest, readers: Sequence[SegmentReader], *, refresh: bool) -> Manifest:
    """Write a vector file for each segment that the manifest has none for.

    With `refresh`, write again those that lack a vector which the cache has.
    """
    embeddings, files = manifest.embeddings, dict(manifest.files)
    if not embeddings or not embeddings.model:
        return manifest
    names, passages, missing = {}, 0, 0
    with VectorCache(folder) as cache:
        for reader in readers:
            name = embeddings.vectors.get(reader.segment.name)
            file = VectorFile(ArrayFile.open(folder / FOLDER / name, files[name])) if name else None
            if not (name and file) or (refresh and _can_grow(file, reader.live, cache, embeddings)):
                name = f"{new_name(manifest.generation)}.vectors"
                table = file.passages if file else passage_table(reader.segment, reader.live)
                batches = _known_vectors(table, file, cache, embeddings)
                files[name] = write_vector_file(folder / FOLDER / name, table, embeddings.dimensions, batches)
                file = VectorFile(ArrayFile.open(folder / FOLDER / name))
            names[reader.segment.name] = name
            passages += int(reader.live[file.passages.docs].sum())
            missing += len(file.missing(reader.live))
    files = {name: each for name, each in files.items() if not name.endswith(".vectors") or name in names.values()}
    embeddings = replace(embeddings, vectors=names, passages=passages, embedded=passages - missing)
    return replace(manifest, embeddings=embeddings, files=files)


def _can_grow(file: VectorFile, live: Array, cache: VectorCache, embeddings: Embeddings) -> bool:
    hashes = file.passages.hashes[file.missing(live)]
    return any(
        cache.get(embeddings.identity, hashes[at : at + _BATCH].tolist()) for at in range(0, len(hashes), _BATCH)
    )


def _known_vectors(
    table: PassageTable, old: VectorFile | None, cache: VectorCache, embeddings: Embeddings
) -> Iterator[tuple[Array, Array]]:
    """Those of the old file come from there, so that they outlast the cache."""
    old_rows = np.full(len(table.docs), -1)
    if old:
        old_rows[old.file["embedded"]] = np.arange(len(old.vectors.docs))
    for start in range(0, len(old_rows), _BATCH):
        rows, hashes = old_rows[start : start + _BATCH], table.hashes[start : start + _BATCH]
        codes, known = np.zeros((len(rows), embeddings.dimensions), np.int8), rows >= 0
        if old:
            codes[known] = old.vectors.codes[rows[known]]
        cached = cache.get(embeddings.identity, hashes[~known].tolist())
        for at in np.flatnonzero(~known).tolist() if cached else ():
            if (found := cached.get(hashes[at].tobytes())) is not None:
                codes[at], known[at] = found, True
        yield start + np.flatnonzero(known), codes[known]


def prune_cache(folder: Path, manifest: Manifest, *, purge: bool) -> None:
    """Keep only the vectors of the commit's passages. With no model, those are unknown, so a purge takes all."""
    if not (manifest.embeddings and manifest.embeddings.model):
        for name in (FILE_NAME, f"{FILE_NAME}-journal") if purge else ():
            (folder / name).unlink(missing_ok=True)
        return
    snapshot = Snapshot(folder / FOLDER, manifest, compiled=False)
    tables = [(reader.vectors.passages, reader.live) for reader in snapshot.readers + snapshot.copies if reader.vectors]
    with VectorCache(folder) as cache:
        hashes = (each.tobytes() for table, live in tables for each in table.hashes[live[table.docs]])
        cache.prune(manifest.embeddings.identity, hashes)
        if purge:
            cache.vacuum()
