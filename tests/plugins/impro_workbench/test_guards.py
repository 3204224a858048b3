"""Whom the workbench answers, and which files it touches."""

import http.client
import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

import impro
from kit import save, tree


def ask(address, path="", body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    method = "GET" if body is None else "POST"
    connection.request(method, parts.path + path, body and json.dumps(body), headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode(errors="replace")


@pytest.fixture
def beside_a_secret(monkeypatch, cli):
    """The working folder, with links that lead out of it."""
    save("secret/a.png"), save("work/in/a.png")
    Path("secret/steps.impro").write_text("invert\n")
    cli("face-sample --people 2 then face-train secret/a.faces --method eigen")
    os.symlink("../secret", "work/link"), os.symlink("../../secret/a.png", "work/in/b.png")
    os.symlink("../../secret", "work/in/deeper")
    monkeypatch.chdir("work")


def test_it_answers_only_its_own_page_on_the_loopback_address(serve):
    address = serve(".")
    parts = urlsplit(address)
    (server,) = (c for c in psutil.Process().children() if "workbench" in c.cmdline())
    assert {c.laddr for c in server.net_connections() if c.status == "LISTEN"} == {
        ("127.0.0.1", parts.port)
    }
    assert ask(address, Origin=f"http://{parts.netloc}")[0] == 200
    for wrong in (f"http://{parts.netloc}/", f"{address[:-2]}/", f"http://{parts.netloc}/%C3%A9/"):
        assert ask(wrong, "api/start", {})[0] == 403
    for headers in (
        {"Host": f"example.test:{parts.port}"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert ask(address, "api/start", {}, **headers)[0] == 403
    assert ask(address, "../server.py")[0] == ask(address, "%2e%2e/server.py")[0] == 404
    assert urlsplit(serve(".")).path != parts.path


@pytest.mark.usefixtures("beside_a_secret")
def test_the_page_is_kept_within_its_folders(serve):
    address = serve("in")
    for text in ("read ../secret", "read link", "write ../out/", "--plugin a.py", "--cluster x"):
        line = f"read in then {text}".replace("in then read ", "")
        assert ask(address, "api/parse_line", {"text": line})[0] == 422
    for path in ("..", "link", "../secret/*"):
        listed = json.loads(ask(address, "api/list_files", {"paths": [path]})[1])
        assert not listed["files"]
        assert "secret" not in str(listed["folders"])
    files = json.loads(ask(address, "api/list_files", {"paths": ["in"]})[1])["files"]
    assert [ask(address, f"api/thumbnail?id={file['id']}")[0] for file in files] == [200, 422]


@pytest.mark.usefixtures("beside_a_secret")
@pytest.mark.parametrize(
    "line",
    [
        "read link/a.png then info",
        "read '*/../../secret/*.png' then info",
        "read in/b.png then info",
        "read - then info",
        "read in/a.png then write -",
        "read in/a.png then write link/new.png",
        "read in/a.png then set to=link then write '{to}/new.png'",
        "read in/a.png then copy ../secret/new/",
        "read in/a.png then add link/a.png then info",
        "read in/a.png then set from=link then add '{from}/a.png' then info",
        "read in/a.png then recipe link/steps.impro then info",
        "read in/a.png then text x --font ../secret/a.png then info",
        "face-list link/a.faces",
        "read in/a.png then set up=.. then face-recognize '{up}/secret/a.faces'",
        "read in/a.png then face-enroll ../secret/new.faces --person x",
    ],
)
def test_no_step_reaches_outside(cli, line):
    before = tree("../secret")
    with impro.confined_to(["."]):
        refused = cli(line, status=None)
    assert (bool(refused.status), refused.out, tree("../secret")) == (True, "", before)
    assert "outside" in refused.err or "command line" in refused.err or "no images" in refused.err


def test_a_port_that_is_taken_is_named(serve, cli):
    port = urlsplit(serve(".")).port
    assert str(port) in cli(f"workbench . --no-browser --port {port}", status=2).err
