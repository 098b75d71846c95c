"""A TCP proxy on loopback that plays a slow or failing network, and keeps count."""

import contextlib
import math
import queue
import socket
import threading
import time

UP, DOWN = 0, 1


class LinkProxy:
    """Carries one connection to a port on loopback.

    Round trips are counted by cause and not by the clock. Each piece of data is
    one flight deeper than the last that its sender had been given, so pieces that
    are sent without waiting share a flight. That can only count too many.
    """

    def __init__(
        self,
        target_port: int,
        round_trip_seconds: float = 0,
        bits_per_second: float = math.inf,
    ) -> None:
        self.carried = [bytearray(), bytearray()]
        self._target_port = target_port
        self._delay = round_trip_seconds / 2
        self._bits_per_second = bits_per_second
        self._flights_delivered = [0, 0]
        self._is_open = threading.Event()
        self._is_open.set()
        self._damage: list[int] = []
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "LinkProxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self._is_open.set()
        for each in (self._listener, *self._sockets):
            each.close()

    @property
    def round_trips(self) -> int:
        """How often the client has had to wait for the server."""
        return (self._flights_delivered[DOWN] + 1) // 2

    def freeze(self) -> None:
        """Passes nothing more, not even the end of the connection."""
        self._is_open.clear()

    def cut(self) -> None:
        for each in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def damage(self, direction: int) -> None:
        """Flips a bit in the body of the next TLS record that goes that way."""
        self._damage.append(direction)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            client = self._listener.accept()[0]
            server = socket.create_connection(("127.0.0.1", self._target_port))
            self._sockets = [client, server]
            for direction, source, sink in (
                (UP, client, server),
                (DOWN, server, client),
            ):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line: queue.Queue[tuple[float, int, bytes]] = queue.Queue()
                for work, end in ((self._take, source), (self._give, sink)):
                    threading.Thread(
                        target=work, args=(direction, end, line), daemon=True
                    ).start()

    def _take(
        self,
        direction: int,
        source: socket.socket,
        line: queue.Queue[tuple[float, int, bytes]],
    ) -> None:
        piece, sent_by = b"?", 0.0
        while piece:
            try:
                piece = source.recv(1 << 20)
            except OSError:
                piece = b""
            self.carried[direction] += piece
            flight = self._flights_delivered[1 - direction] + 1
            sent_by = max(sent_by, time.monotonic())
            sent_by += 8 * len(piece) / self._bits_per_second
            line.put((sent_by + self._delay, flight, piece))

    def _give(
        self,
        direction: int,
        sink: socket.socket,
        line: queue.Queue[tuple[float, int, bytes]],
    ) -> None:
        with contextlib.suppress(OSError):
            while True:
                due, flight, piece = line.get()
                time.sleep(max(0, due - time.monotonic()))
                self._is_open.wait()
                if not piece:
                    return sink.shutdown(socket.SHUT_WR)
                if direction in self._damage:
                    self._damage.remove(direction)
                    piece = piece[:8] + bytes([piece[8] ^ 1]) + piece[9:]
                self._flights_delivered[direction] = flight
                sink.sendall(piece)
