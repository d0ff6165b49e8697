"""How each database reads a column, which is where they differ more than sqlglot translates."""

from dataclasses import dataclass

_NUMBER = "CAST(x AS DOUBLE PRECISION)"
# These databases cast no boolean to a float.
_FLAG = "CASE CAST(x AS TEXT) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE CAST(x AS TEXT) END"
# Either cast alone would read some times in the session's time zone, or drop their own.
_ZONED = (
    "CAST(EXTRACT(EPOCH FROM CASE WHEN {is_zoned} THEN CAST(x AS TIMESTAMPTZ) AT TIME ZONE 'UTC' "
    "ELSE CAST(x AS TIMESTAMP) END) AS DOUBLE PRECISION) / 86400"
)
_ZONE = r"':\d\d[.\d]*[-+Z]'"
_SPACES = r"[\s\xA0]+"


def _tidy_by_replacing(character: str) -> str:
    """Tidy text with no regular expression: tabs, line ends, hard spaces, and runs of up to 8."""
    text = "x"
    for old in (*(f"{character}({code})" for code in (9, 10, 13, 160)), *["'  '"] * 3):
        text = f"REPLACE({text}, {old}, ' ')"
    return f"LTRIM(RTRIM({text}))"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Expressions of a column ``x`` in a database's own SQL, and the shape of its query.

    Attributes
    ----------
    number, flag, date, text
        A float, with NULL for NaN; what `number` takes if x may be a boolean; days since 1970 in
        UTC; and text that compares letter for letter.
    tidy
        Text without spare spaces.
    greatest
        The function for the largest of its arguments, if there is one.
    excludes
        Whether ``SELECT *`` can leave columns out. If not, they stay inside a subquery by row.
    """

    name: str
    title: str
    number: str
    flag: str = "x"
    date: str
    text: str
    tidy: str
    greatest: str | None = "GREATEST"
    excludes: bool = False


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            name="duckdb",
            title="DuckDB",
            number="NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))",
            date=_ZONED.format(is_zoned=f"REGEXP_MATCHES(CAST(x AS TEXT), {_ZONE})"),
            text="CAST(x AS TEXT)",
            tidy=f"TRIM(REGEXP_REPLACE(x, '{_SPACES}', ' ', 'g'))",
            excludes=True,
        ),
        Dialect(
            name="postgres",
            title="PostgreSQL",
            number=f"NULLIF({_NUMBER}, 'NaN')",
            flag=_FLAG,
            date=_ZONED.format(is_zoned=f"CAST(x AS TEXT) ~ {_ZONE}"),
            text="CAST(x AS TEXT)",
            tidy=f"TRIM(REGEXP_REPLACE(x, '{_SPACES}', ' ', 'g'))",
        ),
        Dialect(
            name="sqlite",
            title="SQLite",
            number="CAST(NULLIF(x, '') AS REAL)",  # importing a CSV leaves gaps as empty text
            flag="CASE LOWER(x) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE x END",
            date="ROUND((JULIANDAY(x) - 2440587.5) * 86400000) / 86400000",
            text="CAST(x AS TEXT)",
            tidy=_tidy_by_replacing("CHAR"),
            greatest="MAX",
        ),
        Dialect(
            name="bigquery",
            title="BigQuery",
            number="IF(IS_NAN(CAST(x AS FLOAT64)), NULL, CAST(x AS FLOAT64))",
            flag=_FLAG.replace("TEXT", "STRING"),
            date="UNIX_MICROS(CAST(x AS TIMESTAMP)) / 86400000000",
            text="CAST(x AS STRING)",
            tidy=f"TRIM(REGEXP_REPLACE(x, r'{_SPACES}', ' '))",
            excludes=True,
        ),
        Dialect(
            name="snowflake",
            title="Snowflake",
            number="NULLIF(CAST(x AS DOUBLE), CAST('NaN' AS DOUBLE))",
            flag=_FLAG,
            date="CAST(DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) AS DOUBLE) / 864e8",
            text="CAST(x AS TEXT)",
            tidy=r"TRIM(REGEXP_REPLACE(REPLACE(x, CHR(160), ' '), '\\s+', ' '))",
            excludes=True,
        ),
        Dialect(
            name="tsql",
            title="SQL Server",
            number="CAST(x AS FLOAT)",
            date="DATEDIFF_BIG(MILLISECOND, '1970-01-01', "
            "SWITCHOFFSET(CAST(x AS DATETIMEOFFSET), '+00:00')) / 864e5",
            text="(CAST(x AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2)",
            tidy=_tidy_by_replacing("NCHAR"),
            greatest=None,  # before SQL Server 2022
        ),
    )
}
_OTHER_NAMES = {"postgresql": "postgres", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_named(name: str) -> Dialect:
    """Return a dialect by sqlglot's name for it, or by its product's."""
    spelt = str(name).lower().replace(" ", "")
    if (dialect := DIALECTS.get(_OTHER_NAMES.get(spelt, spelt))) is None:
        raise ValueError(f"dialect must be one of {', '.join(map(repr, DIALECTS))}, not {name!r}.")
    return dialect
