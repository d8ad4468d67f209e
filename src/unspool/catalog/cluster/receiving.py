"""Take pushed pieces into the cluster."""

from __future__ import annotations

from functools import partial

from unspool.catalog.cluster import heads
from unspool.catalog.cluster.connection import Connection
from unspool.catalog.cluster.heads import Stored
from unspool.catalog.cluster.writing import Change, Outcome, Writer
from unspool.model.errors import UnspoolError
from unspool.remote import delivery
from unspool.remote.delivery import Ack, Piece
from unspool.store.artifacts import safe_name


def receive(connection: Connection, writer: Writer, pieces: list[Piece]) -> list[Ack]:
    """Of several pieces of one run's file, only the first is taken."""
    logs = {piece.run: piece for piece in reversed(pieces) if piece.artifact is None}
    outcomes = writer.update({id: partial(_decide, piece) for id, piece in logs.items()})
    artifacts = iter(_artifacts(connection, [p for p in pieces if p.artifact is not None]))
    return [
        _receipt(outcomes[piece.run], piece is logs[piece.run])
        if piece.artifact is None
        else next(artifacts)
        for piece in pieces
    ]


def _decide(piece: Piece, run: Stored | None) -> Change | None:
    size, checksum = (run.head.size, run.head.checksum) if run else (0, 0)
    if not delivery.continues(piece, size, checksum):
        return None
    more = piece.end < piece.total
    return Change(piece.data, piece.held or more, more)


def _receipt(outcome: Outcome, was_offered: bool) -> Ack:
    if outcome.run is None:
        return Ack(refused=outcome.refused)
    head = outcome.run.head
    return Ack(head.size, head.checksum, taken=outcome.changed and was_offered)


def _artifacts(connection: Connection, pieces: list[Piece]) -> list[Ack]:
    runs = heads.read_heads(connection, sorted({piece.run for piece in pieces}), "head")
    receipts, writes = [], []
    for piece in pieces:
        try:
            delivery.check_artifact(piece)
        except UnspoolError as error:
            receipts.append(Ack(refused=error.message))
            continue
        if run := runs.get(piece.run):
            id = heads.artifact_piece_id(run.id, safe_name(piece.artifact or ""), piece.offset)
            writes.append(heads.blob_write(connection, run, id, piece.data))
        receipts.append(Ack(piece.end, taken=True) if run else Ack())
    for result in connection.write(writes):
        if "error" in result:
            raise connection.failure(result["status"], result["error"])
    return receipts
