"""Why a page could not be read."""

from indexer.errors import SearchbotError


class UnreadableError(SearchbotError):
    """One page cannot be read. The message is the reason, as a phrase to record beside its URL."""


class UnsupportedTypeError(UnreadableError):
    """The response is sound, but is no kind of page: an image, say."""
