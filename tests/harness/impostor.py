"""Sockets that look like a daemon's and misbehave."""

import contextlib
import socket
import threading


@contextlib.contextmanager
def impostor(path, answer=None, full=False):
    """Listens at `path`. Without `answer` it accepts nobody, and with `full` nobody can connect.

    `answer(call, connection)` gets each connection's first bytes. The connection stays open.
    """
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(path))
        listener.listen(0 if full else 64)
        while full:
            filler = stack.enter_context(socket.socket(socket.AF_UNIX))
            filler.setblocking(False)
            full = filler.connect_ex(str(path)) == 0

        def serve():
            with contextlib.suppress(OSError):
                while True:
                    connection = stack.enter_context(listener.accept()[0])
                    answer(connection.recv(1 << 20), connection)

        if answer:
            thread = threading.Thread(target=serve, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
        yield path
