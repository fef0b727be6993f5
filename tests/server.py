"""A loopback server that stands in for OpenML and for the authors' repository."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DESCRIPTION = """<oml:data_set_description xmlns:oml="http://openml.org/openml">
<oml:id>{id}</oml:id><oml:name>set</oml:name><oml:version>1</oml:version>
<oml:format>ARFF</oml:format><oml:url>{url}/{id}.arff</oml:url>
<oml:default_target_attribute>{target}</oml:default_target_attribute>
{more}<oml:md5_checksum>{md5}</oml:md5_checksum></oml:data_set_description>"""


class Server(ThreadingHTTPServer):
    """Serves `files`. `fault` is None, "stall", "cut" or "corrupt", and spares descriptions.

    `errors` are the statuses and bodies with which the next requests are answered.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.fault, self.closing = {}, None, threading.Event()
        self.errors = []

    def offer(self, dataset_id, table, target, nominal=(), more="", rows=None, encoding="utf-8"):
        """Publish a frame as an OpenML data set."""
        lines = ["@relation set"]
        for name, column in table.items():
            values = ",".join(sorted(set(column.dropna().astype(str))))
            kind = f"{{{values}}}" if name in nominal else "numeric"
            lines.append(f"@attribute '{name}' {kind}")
        rows = rows or table.to_csv(index=False, header=False, na_rep="?")
        arff = "\n".join([*lines, "@data", rows]).encode(encoding)
        facts = {
            "more": more,
            "id": dataset_id,
            "url": self.url,
            "md5": hashlib.md5(arff).hexdigest(),
        }
        self.files[f"/{dataset_id}.arff"] = arff
        self.files[f"/data/{dataset_id}"] = DESCRIPTION.format(target=target, **facts).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if self.server.errors:
            status, body = self.server.errors.pop(0)
            self.send_response(status)
            self.end_headers()
            return self.wfile.write(body.encode())
        if path not in self.server.files:
            return self.send_error(404)
        content = self.server.files[path]
        fault = None if path.startswith("/data/") else self.server.fault
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if fault == "stall":
            return self.server.closing.wait(10)
        damaged = {"cut": content[:-50], "corrupt": content.replace(b"1", b"2")}
        return self.wfile.write(damaged.get(fault, content))

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
