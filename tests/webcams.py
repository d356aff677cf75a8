"""HTTP servers on loopback that serve recordings and endless streams."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import pytest

from testbed.clips import numbered


@pytest.fixture
def serve():
    """Starts a server on loopback whose answers a function writes, and gives its host and port."""
    servers = []

    def start(answer, port=0, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    answer(self)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def begin(request, **headers):
    request.send_response(200)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()


def file_of(data, sent=None, sized=True):
    def answer(request):
        begin(request, **{"Content_Length": len(data)} if sized else {})
        request.wfile.write(data[:sent])

    return answer


def mjpeg(count, interval_s):
    def answer(request):
        begin(request, Content_Type="multipart/x-mixed-replace; boundary=frame")
        for image in numbered(count):
            data = cv2.imencode(".jpg", image)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
            request.wfile.write(head + data + b"\r\n")
            time.sleep(interval_s)

    return answer
