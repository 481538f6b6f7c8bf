"""The test of routes, on a local Spark. Run it with `make spark`."""

import numpy as np
import polars as pl
import pytest
from awkward_tables import draw_additive_case, draw_case
from export_engines import listed
from test_routes import check_routes

from fastfit.export import to_sql

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("_in_a_folder"),
    pytest.mark.filterwarnings("ignore"),  # Of new levels, and of PySpark's own sockets.
]


@pytest.fixture(scope="module")
def spark():
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder.master("local[1]")
    options = {"ui.enabled": "false", "driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1"}
    options["sql.session.timeZone"] = "America/New_York"  # No score may depend on it.
    session = builder.config(map={f"spark.{k}": own for k, own in options.items()}).getOrCreate()
    yield session
    session.stop()


def stored(column):
    """Spark has no time of day, wide integer or nanosecond, and reads no duration."""
    if column.dtype in (pl.Time, pl.Duration, pl.Null):
        raise TypeError(f"Spark cannot read {column.dtype}.")
    if column.dtype == pl.Datetime:
        return column.dt.cast_time_unit("us")
    return column.cast(pl.Decimal(38, 0)) if column.dtype == pl.Int128 else column


@pytest.mark.parametrize("ansi", [True, False])
@pytest.mark.parametrize(("draw", "count"), [(draw_case, 20), (draw_additive_case, 5)])
def test_spark_gives_the_answer_of_predict(spark, tmp_path, ansi, draw, count):
    def route(model, table):
        pl.DataFrame([stored(own) for own in table]).write_parquet(tmp_path / "t.parquet")
        rows = spark.read.parquet(str(tmp_path / "t.parquet"))
        return np.array(rows.selectExpr(*listed(to_sql(model, "spark"))).collect(), float)

    spark.conf.set("spark.sql.ansi.enabled", ansi)
    check_routes(range(count * ansi, count * (ansi + 1)), {"Spark": route}, {}, draw)
