"""A webhook that keeps what it is sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def receiving_alerts(world):
    """Yields the list to which each alert's body is added."""
    alerts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        world.overrides["webhook.url"] = f"http://127.0.0.1:{server.server_port}/hook"
        try:
            yield alerts
        finally:
            del world.overrides["webhook.url"]
            server.shutdown()
