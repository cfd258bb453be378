"""The producer and the server of these scenarios, and a strict reader of scrapes."""

import http.client
import json
import re
import time
from collections import namedtuple
from urllib.parse import quote, urlsplit

from support import BUILD_DIR, SOURCE_DIR, TELEM, wait_until

UNKNOWN = 2**64 - 1
HOSTILE = b'=<b>"x"\\\n\x1b[31m\xff</b><img src=x>'

Reply = namedtuple("Reply", "status headers body")
Sample = namedtuple("Sample", "name labels value")

LABEL = r'([a-zA-Z_]\w*)="((?:[^"\\]|\\[\\"n])*)"'
SAMPLE = re.compile(rf"([a-zA-Z_]\w*)(?:{{((?:{LABEL},?)*)}})? (\S+)", re.ASCII)


class Producer:
    """Drives producer.c; each call returns once the record is made."""

    def __init__(self, spawn, name="trainer", **env):
        self.child = spawn(BUILD_DIR / "tests/serve-producer", env={"TELEM_NAME": name, **env})
        self.pid = self.child.pid
        assert self.child.stdout.readline() == "ok\n"

    def __call__(self, verb, name="", value=0, times=1, unit="", help="", labels=()):
        fields = [verb, name, str(value), str(times), unit, help]
        fields += [part for label in dict(labels).items() for part in label]
        print(*map(quote, fields), sep="\t", file=self.child.stdin, flush=True)
        assert self.child.stdout.readline() == "ok\n"
        return self

    def exit(self):
        self.child.stdin.close()
        assert self.child.wait() == 0

    def kill(self):
        self.child.kill()
        self.child.wait()


class Server:
    def __init__(self, spawn, *arguments, listen="127.0.0.1:0", through=(), **options):
        self.child = spawn(*through, TELEM, "serve", "--listen", listen, *arguments, **options)
        self.url = self.child.stdout.readline().strip()
        assert self.url, self.child.stderr.read()
        self.address = (urlsplit(self.url).hostname, urlsplit(self.url).port)
        self.netloc = urlsplit(self.url).netloc

    def request(self, path, method="GET", **options):
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        try:
            connection.request(method, path, **options)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def text(self, path):
        reply = self.request(path)
        assert reply.status == 200, reply.body
        return reply.body.decode()

    def json(self, path):
        return json.loads(self.text(path))

    def scrape(self):
        return Scrape(self.text("/metrics"))

    def stop(self):
        """Under the sanitizers, a leak shows in the exit status."""
        if self.child.returncode is None:
            self.child.terminate()
            assert self.child.wait(60) == 0, self.child.stderr.read()


def next_moment(server):
    """Waits until the history has all that was recorded so far; returns where it then ends."""
    now_ms = time.time() * 1000 + 5
    return wait_until(lambda: [moment for moment in server.json("/api/view")["moments"][-1:]
                               if moment > now_ms])[0]


def unescaped(value):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)


class Scrape:
    """Asserts that each family comes once, in one piece, and that no series comes twice."""

    def __init__(self, text):
        assert text.endswith("\n")
        self.text = text
        self.types = {}
        self.samples = []
        names = ()
        for line in text[:-1].split("\n"):
            if line.startswith("# TYPE "):
                family, kind = line.split()[2:]
                assert family not in self.types
                self.types[family] = kind
                endings = ["_bucket", "_sum", "_count"] if kind == "histogram" else [""]
                names = [family + ending for ending in endings]
            elif not line.startswith("# HELP "):
                match = SAMPLE.fullmatch(line)
                assert match and match[1] in names, line
                pairs = re.findall(LABEL, match[2] or "")
                assert len(dict(pairs)) == len(pairs), line
                labels = {key: unescaped(value) for key, value in pairs if value}
                self.samples.append(Sample(match[1], labels, match[5]))
        self.series = {(name, frozenset(labels.items())): value
                       for name, labels, value in self.samples}
        assert len(self.series) == len(self.samples)

    def select(self, name, **labels):
        return [sample for sample in self.samples
                if sample.name == name and labels.items() <= sample.labels.items()]

    def value(self, name, **labels):
        """The one matching sample's value, as it was written."""
        (sample,) = self.select(name, **labels)
        return sample.value


def code_blocks(page, language):
    text = (SOURCE_DIR / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)
