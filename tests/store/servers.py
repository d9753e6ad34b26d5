"""Servers on loopback that stand between a client and the S3 server, or in place of one."""

import http.client
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(answer, tls=None):
    """Gives its port. `answer(request)` gives a status, headers and a body, or hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            if reply := answer(self):
                status, headers, body = reply
                self.send_response_only(status)
                for name, value in (headers | {"content-length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls is not None:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def relayed(request, port):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(request.command, request.path, request.body, dict(request.headers))
    reply = connection.getresponse()
    headers = {name.lower(): value for name, value in reply.getheaders()}
    headers.pop("transfer-encoding", None)
    return reply.status, headers, reply.read()


def s3_error(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


def commits_a_part(request):
    return request.command == "PUT" and "/trials/part-" in request.path
