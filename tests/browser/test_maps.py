"""Geographic maps in a browser, over the tiles of a server that the test starts on loopback."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser import pages

# A town of 12 by 8 blocks, far from the equator. Each pair of columns is a district.
WEST, SOUTH, WIDTH, HEIGHT = 24.0, 60.0, 0.04, 0.03
TOWN = f"""
import geopandas, numpy as np, shapely, dcviz
x, y = np.indices((12, 8)).reshape(2, -1)
corners = [{WEST} + {WIDTH} * x, {SOUTH} + {HEIGHT} * y]
blocks = shapely.box(*corners, corners[0] + {WIDTH}, corners[1] + {HEIGHT})
town = geopandas.GeoDataFrame({{"rent": 6e5 + 1e5 * (x // 2) + y}}, geometry=blocks, crs=4326)
shown = dcviz.explore(town, "rent", outcome="amounts", n_clusters=6, borders="free", tiles=TILES)
shown
"""
CITIES = """
import dcviz
houses = dcviz.datasets.load("california")[::20]
shown = dcviz.explore(
    houses, coords=("lon", "lat"), paired=["median_house_value"], n_clusters=(30, 3), borders="free"
)
"""
RADIUS = 6_378_137


def mercator(lon, lat):
    return RADIUS * np.radians(lon), RADIUS * np.log(np.tan(np.radians(45 + lat / 2)))


def block(x, y):
    return mercator(WEST + WIDTH * x, SOUTH + HEIGHT * y)


class Tiles(BaseHTTPRequestHandler):
    """White tiles, which are blue to the south-west of the town's south-west corner."""

    def do_GET(self):
        zoom, column, row = map(int, re.findall(r"\d+", self.path))
        self.server.zooms.append(zoom)
        across, down = (np.array([[column], [row]]) + (np.arange(256) + 0.5) / 256) / 2**zoom
        lat = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * down))))
        is_blue = (lat[:, None] < SOUTH) & (360 * across - 180 < WEST)
        picture = io.BytesIO()
        Image.fromarray(np.uint8(255 - is_blue[..., None] * [255, 255, 0])).save(picture, "PNG")
        self.send_response(200)
        self.send_header("Content-Type", "image/png")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(picture.getvalue())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def tiles():
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module", params=["served", "JupyterLab"])
def town(request, browser, tiles):
    tiles.zooms = []
    code = f"TILES = 'http://localhost:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png'{TOWN}"
    is_served = request.param == "served"
    address = (
        request.getfixturevalue("scripts")(code)
        if is_served
        else request.getfixturevalue("notebooks")([pages.FEW_FOLDS + code])
    )
    with pages.Page(browser, address, size=(1800, 1000)) as page:
        if not is_served:
            page.run_cell(0)
        page.settle()
        yield page


def drawn(page, renderer, column):
    return page.run(f"return [...named('{renderer}').data_source.data.{column}]")


def span(page):
    return page.run("const {start, end} = named('regions').x_range; return end - start")


def zoom(page, point, turns):
    before = span(page)
    page.page.mouse.move(*page.spot("regions", *point))
    for _ in range(turns):
        page.page.mouse.wheel(0, -300)
        page.page.wait_for_timeout(100)
    page.until(lambda: span(page) < 0.7 * before)


def hovered(page, point):
    """Return the number in the tooltip at a point."""
    page.page.mouse.move(*page.spot("regions", *point), steps=2)
    page.page.wait_for_timeout(200)
    return re.match(
        r"Region (\d+)", page.page.get_by_text(re.compile(r"^Region \d+.*: ")).last.inner_text()
    )[1]


def expect_selected(page, number):
    expect(page.page.locator(".dcviz-segments tr.selected .badge")).to_have_text(str(number))


def tiles_meet_the_town(page):
    """Tell whether the tiles' blue ends within two pixels of the town's corner, on both axes."""
    x, y = map(round, page.spot("regions", *block(0, 0)))
    shot = page.page.screenshot(clip={"x": x - 5, "y": y - 5, "width": 11, "height": 11})
    pixels = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).astype(int)
    is_blue = pixels[..., 2] - pixels[..., 0] > 150
    return is_blue[7:9, 1:3].all() and not (is_blue[:3].any() or is_blue[:, 8:].any())


def test_tiles_lie_under_their_places_and_clicks_and_the_wheel_work_over_them(town, tiles):
    assert tiles.zooms == []
    basemap = town.page.locator(".dcviz-regions").get_by_role("checkbox")
    basemap.check()
    town.until(lambda: tiles.zooms and tiles_meet_the_town(town))
    for x in (3.9, 4.1):  # on either side of a border; the rent numbers the districts
        assert hovered(town, block(x, 1.5)) == str(int(x) // 2)
        town.click("regions", *block(x, 1.5))
        expect_selected(town, int(x) // 2)
    outline = np.array([drawn(town, "outline", "x0"), drawn(town, "outline", "y0")]).T
    np.testing.assert_allclose([outline.min(0), outline.max(0)], [block(4, 0), block(6, 8)], atol=2)

    first = max(tiles.zooms)
    zoom(town, block(0, 0), turns=3)
    town.until(lambda: max(tiles.zooms) > first and tiles_meet_the_town(town))
    town.click("regions", *block(0.3, 0.3))
    expect_selected(town, 0)
    metres = town.run("return named('regions').center.find((own) => own.range).range.end")
    assert 1000 * metres == pytest.approx(span(town) * np.cos(np.radians(60.12)), rel=0.01)

    basemap.uncheck()
    town.until(lambda: 26 < span(town) < 100)  # the whole town again, in kilometres
    assert town.problems == []


def test_thirty_regions_keep_their_numbers_and_a_click_agrees_with_the_tooltip(scripts, visit):
    page = visit(scripts(CITIES), size=(1366, 1000))
    page.settle()

    def numbers():
        """The pixels of the numbers that are shown, and the points that they stand for."""
        x, y, *anchors = np.array(
            [drawn(page, "numbers", n) for n in ("x", "y", "x0", "y0")], float
        )
        scale = page.run("return named('regions').inner_width") / span(page)
        shown = ~np.isnan(x)
        spots = scale * (x + 1j * y)[shown]
        assert np.sort(np.abs(spots[:, None] - spots))[:, 1].min() > 17
        return dict(
            zip(
                np.array(drawn(page, "numbers", "number"))[shown],
                np.transpose(anchors)[shown].tolist(),
                strict=True,
            )
        )

    assert len(numbers()) == 30
    page.choose("colour", "by median_house_value")
    page.until(lambda: page.run("return named('map legend').visible"))
    assert len(numbers()) == 30
    written = page.run("return viewOf('map legend')._axis.ticker.ticks")
    asked_for = page.run("return named('map legend').ticker.ticks")
    assert written == asked_for != []
    zoom(page, (120, -175), turns=4)  # Los Angeles
    page.page.wait_for_timeout(300)
    near = numbers()
    assert 5 < len(near) < 30
    for number, point in list(near.items())[:3]:
        assert hovered(page, point) == number
        page.click("regions", *point)
        expect_selected(page, number)
    page.page.get_by_role("tab", name="Types").click()
    page.page.get_by_role("button", name="Select type 2").click()
    expect(page.page.locator(".dcviz-types tr.selected button")).to_have_text("2")
    page.until(lambda: drawn(page, "outline", "x0") == [])
