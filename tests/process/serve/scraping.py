"""A real Prometheus."""

import json
import re
import urllib.error
import urllib.parse
import urllib.request

from support import need, wait_until


class Prometheus:
    def __init__(self, spawn, folder, configuration):
        (folder / "prometheus.yml").write_text(configuration)
        log = folder / "log"
        with log.open("w") as stderr:
            spawn(need("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                  "--web.listen-address=127.0.0.1:0", cwd=folder, stderr=stderr)
        self.address = wait_until(
            lambda: re.search(r'Listening on" address=(127\.0\.0\.1:\d+)', log.read_text()),
            "Prometheus to listen", timeout=90)[1]
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path):
        with self.opener.open(f"http://{self.address}/api/v1/{path}") as response:
            return json.load(response)["data"]

    def query(self, expression, by="instance"):
        try:
            rows = self.get(f"query?query={urllib.parse.quote(expression)}")["result"]
        except urllib.error.HTTPError as error:
            assert error.code == 503, error.read()
            return {}
        return {row["metric"].get(by): float(row["value"][1]) for row in rows}

    def wait_for(self, expression, value):
        wait_until(lambda: self.query(expression) == {None: value}, expression, timeout=90)
