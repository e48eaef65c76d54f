"""The models that stored templates were made with, so that a release with a better one locks nobody out."""

from functools import lru_cache

from edge_auth.model.bundle import Bundle, default_bundle
from edge_auth.store.errors import StoreError
from edge_auth.store.store import Store

# The door opens the store afresh for each attempt, and should not start an interpreter each time.
_parse = lru_cache(maxsize=4)(Bundle.from_bytes)


def stored_model(store: Store, model_id: str) -> Bundle:
    if data := store.rows.model(model_id):
        return _parse(data)
    if (shipped := default_bundle()).id == model_id:
        return shipped
    raise StoreError(
        f"The store's copy of model {model_id} is damaged. "
        "Apply a rotation made from an earlier export, or enrol its people again with --replace."
    )
