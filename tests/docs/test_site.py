"""The manual as a site, in a browser."""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest

from support import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-qd", folder], cwd=ROOT, check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_search_box_is_in_view_far_down_a_late_page(reader, site):
    reader.open(f"{site}/compiler/#adding-a-function")
    reader.wait(lambda: reader.js("return scrollY") > 1000)
    control = reader.all("[name=q]" if reader.width > 800 else ".wy-nav-top i")[0]
    on_top = "const box = arguments[0].getBoundingClientRect(); return document.elementFromPoint(box.x + 5, box.y + 5)"
    assert reader.js(on_top, control) == control


@pytest.mark.parametrize(
    ("typed", "page"), [("--by", None), ("+experiment=alarm", "social"), ("fear:mean", "analysis")]
)
def test_the_search_takes_what_is_typed_in_a_command(reader, site, typed, page):
    reader.open(f"{site}/search.html?{urlencode({'q': typed})}")
    reader.wait(lambda: reader.all("#mkdocs-search-results p"))
    assert not page or any(f"/{page}/" in link for link in reader.each("#mkdocs-search-results a", "it.href")[:5])


def test_the_reference_shows_how_to_make_each_declaration(reader, site):
    reader.open(f"{site}/reference/")
    signatures = ["".join(text.split()) for text in reader.texts(".doc-signature")]
    for begins in ("Trait(name:str,low:float", "Feeling(name:str,low:float", "Choice(name:str,options:int)"):
        assert any(each.startswith(begins) for each in signatures), begins
    assert reader.fits()
