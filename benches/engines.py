"""The engines that are compared. Each loads one log and answers the queries on it.

The peers get their best case: a typed schema written for the data, low-cardinality columns and skip indexes. They do
not have to keep the raw JSON line; tailspan does. Result caches are off everywhere.
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from string import Template
from typing import Any, ClassVar, NamedTuple, Protocol

import chdb.session
import duckdb
from queries import Query
from workload import END_MS

from daemon import holding

MIB = 1024 * 1024
Values = dict[str, object]


class Cost(NamedTuple):
    cpu_seconds: float
    mib: float


class Engine(Protocol):
    name: str

    def load(self, log: str, path: Path, events: int, stack: ExitStack) -> Cost: ...

    def ask(self, query: Query, values: Values) -> Any: ...


class DuckDb:
    name = "duckdb"
    LOAD: ClassVar[dict[str, str]] = {
        "app": """CREATE TABLE app AS SELECT * EXCLUDE (http), http.* FROM read_ndjson('$path', columns={
            ts: 'TIMESTAMP', level: 'VARCHAR', service: 'VARCHAR', region: 'VARCHAR', msg: 'VARCHAR',
            http: 'STRUCT(method VARCHAR, route VARCHAR, path VARCHAR, status SMALLINT, bytes INTEGER)',
            duration_ms: 'DOUBLE', user_id: 'VARCHAR', client_ip: 'VARCHAR', event: 'VARCHAR', stack: 'VARCHAR',
            trace_id: 'VARCHAR'})""",
        "access": """CREATE TABLE access AS FROM read_csv('$path', columns={line: 'VARCHAR'}, delim=chr(1),
            quote='', escape='', header=false, auto_detect=false)""",
    }
    FINISH = "; CHECKPOINT"  # compresses the table

    def load(self, log: str, path: Path, events: int, stack: ExitStack) -> Cost:
        self.db = stack.enter_context(duckdb.connect(config={"autoinstall_known_extensions": False}))
        before = time.process_time()
        self.db.execute(Template(self.LOAD[log]).substitute(path=path) + self.FINISH)
        cpu = time.process_time() - before
        held = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag LIKE '%TABLE' OR tag = 'OVERFLOW_STRINGS'"
        return Cost(cpu, self.db.execute(held).fetchall()[0][0] / MIB)

    def ask(self, query: Query, values: Values) -> Any:
        return self.db.execute(Template(query.duckdb or query.sql).substitute(values)).fetchall()

    def right_answer(self, query: Query, values: Values) -> Any:
        rows = self.db.execute(Template(query.sql).substitute(values)).fetchall()
        return [row[: len(query.fields)] for row in rows]


class DuckDbUncompressed(DuckDb):
    name = "duckdb-plain"
    FINISH = ""


class ClickHouse:
    name = "clickhouse"
    LOAD: ClassVar[dict[str, list[str]]] = {
        "app": [
            """CREATE TABLE app (ts DateTime64(3, 'UTC'), level LowCardinality(String), service LowCardinality(String),
            region LowCardinality(String), msg String, method LowCardinality(String), route LowCardinality(String),
            path String, status UInt16, bytes UInt32, duration_ms Float64, user_id String, client_ip String,
            event LowCardinality(String), stack String, trace_id String,
            INDEX ids trace_id TYPE bloom_filter GRANULARITY 1) ENGINE = MergeTree ORDER BY ts""",
            """INSERT INTO app SELECT ts, level, service, region, msg, http.method, http.route, http.path, http.status,
            http.bytes, duration_ms, user_id, client_ip, event, stack, trace_id FROM file('$path', JSONEachRow,
            $$$$ts DateTime64(3, 'UTC'), level String, service String, region String, msg String,
            http Tuple(method String, route String, path String, status UInt16, bytes UInt32), duration_ms Float64,
            user_id String, client_ip String, event String, stack String, trace_id String$$$$)
            SETTINGS date_time_input_format = 'best_effort'""",
        ],
        "access": [
            """CREATE TABLE access (line String, INDEX words line TYPE tokenbf_v1(32768, 3, 0) GRANULARITY 1)
            ENGINE = MergeTree ORDER BY tuple()""",
            "INSERT INTO access SELECT * FROM file('$path', LineAsString)",
        ],
    }

    def load(self, log: str, path: Path, events: int, stack: ExitStack) -> Cost:
        self.session = chdb.session.Session(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(self.session.close)
        self.session.query("SET use_query_condition_cache = 0, use_uncompressed_cache = 1")
        before = time.process_time()
        for statement in self.LOAD[log]:
            self.session.query(Template(statement).substitute(path=path))
        cpu = time.process_time() - before
        self.session.query(f"OPTIMIZE TABLE {log} FINAL")
        held = self.session.query(f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = '{log}'")
        return Cost(cpu, int(str(held)) / MIB)

    def ask(self, query: Query, values: Values) -> Any:
        return self.session.query(Template(query.clickhouse or query.sql).substitute(values), "TSV").bytes()


class Tailspan:
    """Its size is the whole process's resident memory, and its times include HTTP and JSON."""

    name = "tailspan"

    def load(self, log: str, path: Path, events: int, stack: ExitStack) -> Cost:
        self.daemon = stack.enter_context(holding(path, events, "auto" if log == "app" else "text"))
        resident = self.daemon.metric("process_resident_memory_bytes")
        return Cost(self.daemon.metric("process_cpu_seconds_total"), resident / MIB)

    def ask(self, query: Query, values: Values) -> Any:
        window = {"start": END_MS - query.last_minutes * 60_000, "end": END_MS} if query.log == "app" else {}
        return self.daemon.query(Template(query.cql).substitute(values), cache=False, **window)["events"]
