"""Ways to damage a file. Each takes a path and a random generator, and says what it did.

Checksums stop nearly all damage to the bytes, so most of these write through HDF5, or mend them.
"""
import struct
import zlib

import h5py
import numpy as np

FRAME = struct.Struct("<4sHHIIqqII")  # docs/format.md
JOURNAL = 4096


def _splice(path, rng, within=None):
    data = bytearray(path.read_bytes())
    done = []
    for _ in range(rng.choice([1, 1, 2, 8, 32])):
        first, end = rng.choice(within) if within else (0, len(data))
        at, size = rng.randrange(first, end), rng.choice([1, 1, 1, 2, 4, 8, 512])
        other = rng.randrange(len(data))
        new = rng.choice([bytes([data[at] ^ 1 << rng.randrange(8)]), rng.randbytes(size),
                          bytes(size), b"\xff" * size, data[other:other + size]])
        data[at:at + len(new)] = new
        done.append(at)
    path.write_bytes(data)
    return f"bytes at {done}"


def truncated(path, rng):
    size = rng.randrange(path.stat().st_size) >> rng.choice([0, 0, 0, 5, 12])
    path.write_bytes(path.read_bytes()[:size])
    return f"to {size}"


def overwritten(path, rng):
    return _splice(path, rng)


def _columns(file):
    return [f"{table}/{column}" for table, group in file.items() if table != "index"
            for column in group if len(group[column])]


def without_checksums(path, rng):
    """As h5repack leaves a file, with metadata that HDF5 takes on trust."""
    with h5py.File(path) as file:
        attributes, columns = dict(file.attrs), {name: file[name][:] for name in _columns(file)}
    filters = rng.choice([{}, dict(compression="gzip")])
    with h5py.File(path, "w", libver="earliest") as file:
        file.attrs.update(attributes)
        for name, values in columns.items():
            file.create_dataset(name, data=values, **filters)
    size = path.stat().st_size
    return _splice(path, rng, within=[(0, size), (0, 4096)])


def _odd_value(rng, values):
    if values.dtype.kind == "f":
        return rng.choice([np.nan, np.inf, -np.inf, -1.0, 1e300, 1e-300])
    kind, usual = np.iinfo(values.dtype), int(rng.choice(values))
    power = 1 << rng.randrange(kind.bits)
    value = rng.choice([
        0, 1, -1, -2, rng.randrange(20), kind.max, kind.min, power, power - 1, -power, usual, usual,
        usual + 1, usual - 1, usual * 2, usual // 2, usual ^ power, int(values.max()) + 1])
    return (value - kind.min) % 2**kind.bits + kind.min


def _any_column(file, rng):
    """Narrow tables are chosen as often as wide ones, half of the time."""
    names = _columns(file)
    table = rng.choice(sorted({name.split("/")[0] for name in names}))
    return rng.choice(rng.choice([names, [n for n in names if n.startswith(table + "/")]]))


def cells(path, rng):
    done = []
    with h5py.File(path, "r+") as file:
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            name = _any_column(file, rng)
            values = file[name][:]
            at = rng.randrange(len(values))
            where = rng.choice([at, at, 0, -1, slice(at, None), slice(None), slice(at, at + 9)])
            values[where] = value = _odd_value(rng, values)
            file[name][:] = values
            done.append(f"{name}[{where}] = {value}")
    return ", ".join(done)


def _replace(file, name, values, **options):
    del file[name]
    file.create_dataset(name, data=values, **options)


def rows(path, rng):
    """Of one column, or of its whole table: lost, doubled or out of order."""
    with h5py.File(path, "r+") as file:
        name = _any_column(file, rng)
        table, order = file[name].parent, list(range(len(file[name])))
        at, other = sorted(rng.choices(order, k=2))
        how, order = rng.choice([
            ("none", []), ("head", order[:at]), ("tail", order[at:]), ("reversed", order[::-1]),
            ("cut", order[:at] + order[at + 1:]), ("doubled", order[:other + 1] + order[at:]),
            ("shuffled", rng.sample(order, len(order))), ("same", [at] * len(order))])
        names = rng.choice([[name], [f"{table.name}/{column}" for column in table]])
        for each in names:
            _replace(file, each, file[each][:][order])
    return f"{how} at {at}, {other} of {name if len(names) == 1 else name.split('/')[0]}"


def attribute(path, rng):
    with h5py.File(path, "r+") as file:
        name = rng.choice([*file.attrs, "size", "rank", "start_ns", "end_ns", "journal_offset",
                           "capture_start_ns", "capture_end_ns", "gpu_known_ns", "subset",
                           "left_out", "synthetic", "ended"])
        old = file.attrs.pop(name, 0)
        number = _odd_value(rng, np.array([0 if isinstance(old, bytes) else old], np.int64))
        value = rng.choice([None, number, number, number, 0.5, [1, 2], "", "0-2147483647",
                            "%n\n" * 5000, np.bytes_(b"\xff\x1b[2J")])
        if value is not None:
            file.attrs[name] = value
    return f"{name} = {value!r:.40}"


def structure(path, rng):
    """A column or table is no longer what the format says. `pipe` would block whoever opens it."""
    pipe = str(path.parent.parent / "pipe")
    with h5py.File(path, "r+") as file:
        name = _any_column(file, rng)
        values, table, other = file[name][:], name.split("/")[0], _any_column(file, rng)
        how = rng.choice(["gone", "group", "link", "loop", "alias", "external", "virtual", "filter",
                          "type", "shape", "unwritten", "endless"])
        names = [f"{table}/{column}" for column in file[table]] if how == "endless" else [name]
        if how in ("gone", "link", "loop", "alias", "shape") and rng.random() < 0.3:
            names = [table]
        length = 2**rng.randrange(15, 62)
        for name in names:
            del file[name]
            if how == "group":
                file.create_group(name)
            elif how == "link":
                file[name] = h5py.ExternalLink(pipe, name)
            elif how in ("loop", "alias"):
                file[name] = h5py.SoftLink("/" + (name if how == "loop" else other))
            elif how == "external":
                file.create_dataset(name, values.shape, values.dtype, external=pipe)
            elif how == "virtual":
                layout = h5py.VirtualLayout(values.shape, values.dtype)
                layout[:] = h5py.VirtualSource(pipe, name, values.shape)
                file.create_virtual_dataset(name, layout)
            elif how == "filter":
                file.create_dataset(name, data=values, compression="lzf")
            elif how == "type":
                file[name] = values.astype(rng.choice(["f4", "S8", ">i8", "i1", "u2", "c16", "?"]))
            elif how == "shape":
                file[name] = rng.choice([values[0], values.reshape(-1, 1)])
            elif how == "unwritten":
                file.create_dataset(name, values.shape, values.dtype,
                                    chunks=rng.choice([None, True]))
            elif how == "endless":
                file.create_dataset(name, (length,), values.dtype, chunks=(16384,),
                                    maxshape=(None,))
    return f"{names[-1]} {how}"


def frames(path, rng):
    """Of an unfinished trace's journal, with their checksums mended."""
    data, at, found = path.read_bytes(), JOURNAL, []
    while at + FRAME.size <= len(data):
        header = list(FRAME.unpack_from(data, at))
        at += FRAME.size + header[4]
        found.append([header, data[at - header[4]:at]])
    done = []
    for _ in range(rng.choice([1, 1, 3])):
        at, other = rng.randrange(len(found)), rng.choice(found)
        how = rng.choice(["lost", "doubled", "type", "table", "rows", "payload", "short"])
        header, payload = list(found[at][0]), found[at][1]
        header[1] = rng.randrange(6) if how == "type" else header[1]
        header[2] = rng.randrange(70) if how == "table" else header[2]
        header[3] = rng.choice([0, 1, 16383, 16384, 2**32 - 1]) if how == "rows" else header[3]
        payload = {"payload": other[1], "short": payload[:len(payload) // 2]}.get(how, payload)
        found[at:at + 1] = [[header, payload]] * {"lost": 0, "doubled": 2}.get(how, 1)
        done.append(f"{at} {how}")
    with open(path, "r+b") as file:
        file.truncate(file.seek(JOURNAL))
        for header, payload in found:
            start = FRAME.pack(*header[:4], len(payload), *header[5:7], zlib.crc32(payload), 0)[:-4]
            file.write(start + struct.pack("<I", zlib.crc32(start)) + payload)
    return ", ".join(done)


OF_UNFINISHED = [truncated, overwritten, frames, frames, frames]
OF_FINISHED = [truncated, overwritten, *[without_checksums] * 3, *[cells] * 9, *[rows] * 2,
               *[attribute] * 2, *[structure] * 2]
