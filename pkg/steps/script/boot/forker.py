# A warm Python that forks for each step. Go's proc.Forker describes the protocol.
# Only a fork reads a step's values, so no step can find those of another in its memory.
import os
import sys

# Every step that this Python is asked to fork for would import these before it does anything else.
bare = set(sys.modules)
for module in sys.argv[4:]:
    __import__(module)
fresh = set(sys.modules)
imported = {name.partition(".")[0] for name in fresh - bare}

import _signal
import _socket
import gc
import select
import site

PINS = (".python-version", ".tool-versions", "mise.toml", ".mise.toml", ".pyenv/version")


def hide_imports():
    for name in set(sys.modules) - fresh:
        del sys.modules[name]


def changed(path):
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0


def start_up_paths():
    """What Python read as it started. Installing a package changes one of them."""
    folders = set(sys.path[1:] + site.getsitepackages() + [site.getusersitepackages()])
    paths = [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *folders]
    for folder in filter(os.path.isdir, folders):
        paths += [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith((".pth", "customize.py"))]
    return paths


def pins(folder):
    """The files by which a version manager picks a Python for the folder."""
    found, last = [], None
    while folder != last:
        found += [folder + "/" + name for name in PINS if os.access(folder + "/" + name, os.F_OK)]
        folder, last = os.path.dirname(folder), folder
    return found


def answer(line, tag, number=0):
    try:
        return os.write(line, tag + number.to_bytes(4, "little"))
    except OSError:
        return 0


def receive(control):
    message, rights, _, _ = control.recvmsg(8192, _socket.CMSG_SPACE(12))
    return message, [fd for _, _, data in rights for fd in memoryview(data).cast("i")]


def serve(launched, shim):
    """Returns only in a fork, with the step's records."""
    hide_imports()
    pinned = pins(os.getcwd()) if shim else None
    paths = start_up_paths() + (pinned or [])
    if shim:
        paths.append(os.path.join(os.environ.get("PYENV_ROOT", "/"), "version"))
    stamps = list(map(changed, paths))
    # File times are coarse, and a change may have come while Python was starting.
    if max(stamps) > launched - 10**7 or len(os.listdir("/proc/self/task")) > 1:
        os._exit(1)

    control = _socket.socket(fileno=3)
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(wake)
    usual = _signal.signal(_signal.SIGCHLD, lambda *_: None)
    events = select.poll()
    events.register(3, select.POLLIN)
    events.register(woken, select.POLLIN)
    lines, listening = {}, True
    while listening or lines:
        for fd, _ in events.poll():
            if fd == woken:
                os.read(woken, 4096)
                reap(lines)
                continue
            message, fds = receive(control)
            if len(fds) < 3 or list(map(changed, paths)) != stamps:
                listening = listening and bool(message)
                if not listening:
                    events.unregister(3)
                close(fds)
                continue
            gc.freeze()  # or a fork's collections would copy every page
            try:
                pid = os.fork()
            except OSError:
                answer(fds[2], b"D")
                close(fds)
                continue
            if pid == 0:
                _signal.set_wakeup_fd(-1)
                _signal.signal(_signal.SIGCHLD, usual)
                control.close()
                close([woken, wake, *lines.values()])
                return become(message, fds, pinned)
            close(fds[:2])
            lines[pid] = fds[2]
    os._exit(0)


def close(fds):
    for fd in fds:
        os.close(fd)


def reap(lines):
    while lines:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return
        if pid in lines:
            answer(lines[pid], b"S", status)
            os.close(lines.pop(pid))


def become(message, fds, pinned):
    try:
        os.setsid()
        records = load(message)
        os.environb[b"BRAIDRUN_BUNDLE"] = message
        for kind, name, text in records:
            if kind == "set":
                os.environb[os.fsencode(name)] = text
            elif kind == "dir":
                os.chdir(name)
            elif kind == "home":
                home = os.fsdecode(text)
        if pinned is not None and pins(os.getcwd()) != pinned:
            raise OSError("another Python may be meant")
        # A file beside the script may take the place of a standard module.
        if imported and any(name.partition(".")[0] in imported for name in os.listdir(home)):
            raise OSError("another module may be meant")
    except OSError:
        answer(fds[2], b"D")
        os._exit(0)
    if not answer(fds[2], b"P", os.getpid()):
        os._exit(0)
    os.dup2(fds[0], 1)
    os.dup2(fds[1], 2)
    close(fds)
    return records
