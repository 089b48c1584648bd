"""Reads a table of a trace or timeline with stock h5py."""
import h5py

TEXT_COLUMNS = {"name", "symbol", "domain", "label", "uuid", "host"}


def read_table(path, table):
    """The rows as dicts, with their text in place of string numbers."""
    with h5py.File(path, "r") as file:
        text, ends = file["text/byte"][:].tobytes(), file["strings/end"][:].tolist()
        columns = {name: dataset[:].tolist() for name, dataset in file[table].items()}
    strings = [text[a:b].decode(errors="replace") for a, b in zip([0] + ends, ends)]
    for name in TEXT_COLUMNS & columns.keys():
        columns[name] = [strings[number] for number in columns[name]]
    return [dict(zip(columns, values)) for values in zip(*columns.values())]
