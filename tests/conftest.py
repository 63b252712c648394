import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Real files that other people made, which the repository may not hold."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data (../shared/data) is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Opens a file as a Playwright page. Any error, dialog or use of the network fails the test."""
    context = chromium.new_context(offline=True, viewport={"width": 1200, "height": 900})
    faults = []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent.url))
        page.goto(path.resolve().as_uri())
        return page

    yield open_file
    context.close()
    assert not faults
