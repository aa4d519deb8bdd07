"""Reading collections from the forms that people keep them in.

The manual places `ReadOptions` and `read_collection` here. Annotator's own code imports them from
where they are defined.
"""

from annotator.utils.exports import documented_names

__getattr__, __all__ = documented_names(
    __name__, {"ReadOptions": "collection", "read_collection": "api.collection"}
)
