# Runs a step's script as Python would run its file, after its preamble and with its values.
# Given arguments, it first becomes a forker, and goes on from there in each fork.
import builtins
import os
import sys


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()


def load(path):
    data, at, records = read(path), 0, []
    while at < len(data):
        start = data.index(b"\n", at) + 1
        kind, name, text = data[at:start].split()
        middle = start + int(name)
        at = middle + int(text)
        records.append((kind.decode(), os.fsdecode(data[start:middle]), data[middle:at]))
    return records


def extend_environ(large):
    # They can be looked up but are not listed: a copy of os.environ must still start a program.
    plain = type(os.environ)

    class _Environ(plain):
        def __getitem__(self, key):
            if key not in large:
                return plain.__getitem__(self, key)
            if isinstance(large[key], bytes):  # the path of a value that has not been read yet
                large[key] = read(large[key]).decode("utf-8", "surrogateescape")
            return large[key]

        def __setitem__(self, key, value):
            plain.__setitem__(self, key, value)
            large.pop(key, None)

        def __delitem__(self, key):
            if large.pop(key, None) is None:
                plain.__delitem__(self, key)

    os.environ.__class__ = _Environ


def show_lines(stdout, most=10000):
    """Has each line leave as it is printed, so that progress shows. Past the most, the output is data, and speed counts."""
    stdout.reconfigure(line_buffering=True, newline="\n")
    own, plain = vars(stdout.buffer), stdout.buffer.flush

    def flush():
        nonlocal most
        plain()
        most -= 1
        if most <= 0 and own.pop("flush", None):
            stdout.reconfigure(line_buffering=False)

    own["flush"] = flush


def prepare(records):
    values, large, files, own = [], {}, [], None
    for kind, name, text in records:
        if kind == "text":
            values.append(text.decode("utf-8", "surrogateescape"))
        elif kind == "json":
            import json

            values.append(json.loads(text.decode("utf-8", "surrogateescape")))
        elif kind == "env":
            large[name] = text.decode("utf-8", "surrogateescape")
        elif kind == "later":
            large[name] = text
        elif kind == "preamble":
            files.append(name)
        elif kind == "home":
            files.append(name)
            home = os.fsdecode(text)
        elif kind == "file":
            own = name
    if large:
        extend_environ(large)
    builtins._braidrun = values
    if __name__ == "__main__":  # and not a worker of multiprocessing
        if not getattr(sys.flags, "safe_path", False):
            sys.path[0] = home
        if hasattr(sys.stdout, "reconfigure"):  # from 3.7
            show_lines(sys.stdout)
        sys.argv[:] = [own or files[-1]]
    return files, own or files[-1]


def hide_frames():
    hook = sys.excepthook

    def report(kind, error, trace):
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        hook(kind, error.with_traceback(trace), trace)

    sys.excepthook = report


def run(records):
    files, own = prepare(records)
    del records[:]
    names = globals()
    if __name__ == "__main__":
        sys.modules["__main__"] = type(sys)("__main__")
        names = vars(sys.modules["__main__"])
        names.update(__file__=own, __cached__=None, __builtins__=builtins, __annotations__={})
    lazy_annotations = 0x1000000 if sys.version_info >= (3, 8) else 0
    try:
        codes, flags = [], 0
        for path in files:
            codes.append(compile(read(path), path, "exec", flags, True))
            flags = codes[-1].co_flags & lazy_annotations
        for code in codes:
            exec(code, names)
    except SystemExit:
        raise
    except BaseException:
        hide_frames()
        raise


if __name__ == "__main__" and len(sys.argv) > 1:
    forker = {"load": load}
    exec(compile(read(sys.argv[1]), sys.argv[1], "exec"), forker)
    run(forker.pop("serve")(int(sys.argv[2]), sys.argv[3] == "true"))
else:
    run(load(os.environ["BRAIDRUN_BUNDLE"]))
