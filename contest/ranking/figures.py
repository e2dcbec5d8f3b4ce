"""Reading one or two numbers of each entry of a large ranking."""

from collections.abc import Mapping
from contextlib import closing

from sqlalchemy import Connection, Executable


def read_figures(connection: Connection, query: Executable, values: Mapping[str, object]) -> list[tuple[float, ...]]:
    """The driver's own tuples, so every column must be a number.

    The garbage collector forgets plain tuples. Ten thousand `Row`s would start a full collection, which takes longer
    than all the rest.
    """
    with closing(connection.execute(query, values)) as result:
        return list(result.cursor.fetchall())
