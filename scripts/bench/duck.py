"""Asks DuckDB about a Parquet file, which is the view `runs`: `duck.py FILE SQL REPEATS`.

It prints the answer and the median time of one asking, which reads the file each time.
"""

import json
import sys
import time

import duckdb


def main(file: str, sql: str, repeats: str) -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    connection.read_parquet(file).create_view("runs")
    times = []
    for _ in range(int(repeats)):
        began = time.perf_counter()
        rows = connection.execute(sql).fetchall()
        times.append(time.perf_counter() - began)
    names = [column[0] for column in connection.description]
    answer = [dict(zip(names, row, strict=True)) for row in rows]
    print(json.dumps({"answer": answer, "seconds": sorted(times)[len(times) // 2]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
