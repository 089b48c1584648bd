"""Reads a trace or timeline with stock h5py, as docs/format.md says."""
from types import SimpleNamespace

import h5py

OPS = ("send recv send_post recv_post send_done recv_done cancelled probe unknown "
       "barrier to_all from_root to_root scan collective neighbours collective_done "
       "put get write read use freed polled sizes").split()
POST, FOLD = 3, 5  # as mpi_calls/kind
WINDOW = 1  # as comms/kind
TEXT_COLUMNS = {"name", "symbol", "domain", "label", "uuid", "host", "ended", "open_call",
                "text", "category_name", "module", "function", "file", "os_name"}


class File:
    """A trace or timeline."""

    def __init__(self, path, errors="surrogateescape"):
        with h5py.File(path, "r") as file:
            self.attrs = {name: value.decode() if isinstance(value, bytes) else int(value)
                          for name, value in file.attrs.items()}
            self.tables = {name: {column: data[:] for column, data in table.items()}
                           for name, table in file.items() if name != "index"}
        text, ends = self.tables["text"]["byte"].tobytes(), self.tables["strings"]["end"].tolist()
        self.strings = [text[a:b].decode(errors=errors) for a, b in zip([0] + ends, ends)]

    def rows(self, table):
        columns = {name: [self.strings[n] for n in data] if name in TEXT_COLUMNS else data.tolist()
                   for name, data in self.tables.get(table, {}).items()}
        return [SimpleNamespace(**dict(zip(columns, row))) for row in zip(*columns.values())]

    def columns(self):
        """The bytes of each, to compare files by."""
        return {f"{name}/{column}": data.tobytes()
                for name, table in self.tables.items() for column, data in table.items()}

    def calls(self):
        """The rows of mpi_calls, each with its `ops`."""
        calls = self.rows("mpi_calls")
        for call in calls:
            call.ops = []
        for op in self.rows("mpi_ops"):
            op.op = OPS[op.op]
            calls[op.call].ops.append(op)
        return calls

    def stacks(self, rank):
        """Of a timeline: by their numbers, the frames of that rank's stacks, outermost first."""
        found = [[]]
        for frame in self.own_rows("stacks", rank):
            found.append([*found[frame.caller], frame])
        return found

    def own_rows(self, table, rank):
        [row] = [vars(row) for row in self.rows("ranks") if row.rank == rank]
        return self.rows(table)[row[f"{table}_first"]:][:row[f"{table}_count"]]


def read_table(path, table):
    """The rows as dicts, with their text in place of string numbers."""
    return [vars(row) for row in File(path).rows(table)]
