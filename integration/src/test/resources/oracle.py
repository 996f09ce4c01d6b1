"""Answers the oracle's queries with pandas, polars or pyiceberg, with no reader option.

Arguments: the library, a JSON file of readings, and a new file for the answers. That gets a line
for each query: its rows as a JSON array, or its error as a JSON string.
"""

import datetime
import decimal
import functools
import json
import multiprocessing
import operator
import sys

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
LITERALS = {
    "BOOLEAN": lambda text: text == "true",
    "INT": int,
    "LONG": int,
    "DOUBLE": float,
    "STRING": str,
    "DECIMAL": decimal.Decimal,
    "DATE": datetime.date.fromisoformat,
    "TIMESTAMP": datetime.datetime.fromisoformat,
}


def literal(where):
    return LITERALS[where["sort"]](where["literal"])


def condition(column, where, not_null):
    if where["operator"] in COMPARISONS:
        return COMPARISONS[where["operator"]](column, literal(where))
    return column.is_null() if where["operator"] == "IS NULL" else not_null(column)


def top_level(columns):
    return sorted({"id", *(names[0] for names in columns)})


def with_pandas(path, columns, where):
    import pandas
    import pyarrow.compute

    return pandas.read_parquet(
        path,
        columns=columns and top_level(columns),
        filters=where
        and condition(pyarrow.compute.field(*where["path"]), where, lambda c: c.is_valid()),
    ).to_dict("records")


def with_polars(path, columns, where):
    import polars

    def column(names):
        return functools.reduce(lambda c, name: c.struct.field(name), names[1:], polars.col(names[0]))

    frame = polars.scan_parquet(path)
    if where:
        frame = frame.filter(condition(column(where["path"]), where, lambda c: c.is_not_null()))
    if columns:
        frame = frame.select("id", *(column(names).alias(f"c{i}") for i, names in enumerate(columns)))
    return frame.collect().to_dicts()


def with_pyiceberg(path, columns, where):
    from pyiceberg.table import StaticTable

    test = "true"
    if where:
        test = ".".join(where["path"]) + " " + where["operator"]
        if where["operator"] in COMPARISONS:
            value = literal(where)
            if isinstance(value, datetime.date):
                value = value.isoformat()
            test += f" '{value}'" if isinstance(value, str) else f" {value}"
    fields = ("id", *(".".join(names) for names in columns)) if columns else ("*",)
    scan = StaticTable.from_metadata(path).scan(row_filter=test, selected_fields=fields)
    table = scan.to_arrow()
    # pyiceberg reads a stored null list or map of structs as an empty one, and gets it right only in
    # the files from before the column was added. The plain table has no such files.
    blurred = [f.name for f in table.schema if holds_structs(f.type)]
    return [
        {name: None if name in blurred and value == [] else value for name, value in row.items()}
        for row in table.to_pylist()
    ]


def holds_structs(arrow_type):
    from pyarrow import types

    if types.is_map(arrow_type):
        return types.is_struct(arrow_type.item_type)
    return hasattr(arrow_type, "value_type") and types.is_struct(arrow_type.value_type)


def plain(value):
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    # pandas has NaN and NaT for nulls.
    return value if value == value else None


def answer_from(library, questions, answers, first):
    read = {"pandas": with_pandas, "polars": with_polars, "pyiceberg": with_pyiceberg}[library]
    with open(answers, "a") as out:
        for path, query in questions[first:]:
            try:
                answer = plain(read(path, query.get("columns"), query.get("where")))
            except BaseException as error:  # A panic of polars is no Exception.
                answer = repr(error)
            print(json.dumps(answer, default=str), file=out, flush=True)


def main(library, job, answers):
    """Arrow aborts its process on some nested types. That is an error too, and the rest go on."""
    with open(job) as readings:
        questions = [(r["path"], q) for r in json.load(readings) for q in [*r["queries"], {}]]
    with open(answers, "a+") as out:
        while True:
            out.seek(0)
            done = len(out.readlines())
            child = multiprocessing.Process(target=answer_from, args=(library, questions, answers, done))
            child.start()
            child.join()
            if child.exitcode == 0:
                return
            print(json.dumps(f"the process ended with {child.exitcode}"), file=out, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
