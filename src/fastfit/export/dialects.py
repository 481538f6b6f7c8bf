"""The dialects of SQL, by name."""

from fastfit.export._duckdb import DuckDB
from fastfit.export._postgresql import PostgreSQL
from fastfit.export._spark import Spark
from fastfit.export._sql import Sql
from fastfit.export._sqlite import SQLite

DIALECTS: dict[str, Sql] = {
    "duckdb": DuckDB(),
    "sqlite": SQLite(),
    "postgresql": PostgreSQL(),
    "spark": Spark(),
}
