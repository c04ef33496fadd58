"""Writes the small elevation files of tests/cases/elevation with GDAL, through rasterio.

    python tools/make_elevation_cases.py tests/cases/elevation

Each holds the same ground: 40 by 36 cells of 2 m, rising 0.5 m a column eastwards and 0.25 m a row
northwards from 100 m. The files differ only in how they encode it.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import rasterio  # type: ignore[import-untyped]
from numpy.typing import NDArray
from rasterio.io import DatasetWriter  # type: ignore[import-untyped]
from rasterio.transform import Affine  # type: ignore[import-untyped]

ROWS, COLUMNS = np.mgrid[0:36, 0:40]
GROUND = (100 + 0.5 * COLUMNS + 0.25 * (35 - ROWS)).astype("float32")
NORTH_UP = Affine(2, 0, 500_000, 0, -2, 5_000_000)
# The cells that have no data: one 16 by 16 tile, which includes neither the lowest nor the highest corner.
HOLE = (ROWS < 16) & (COLUMNS < 16)
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
US_FOOT = 1200 / 3937


def create(path: Path, *bands: NDArray[Any], **options: object) -> DatasetWriter:
    """Writes `bands` to a raster, by default a north-up GeoTIFF, and returns it still open."""
    defaults = {"driver": "GTiff", "crs": "EPSG:32632", "transform": NORTH_UP, "compress": "deflate"}
    shape = {"height": 36, "width": 40, "count": len(bands), "dtype": bands[0].dtype}
    dataset = rasterio.open(path, "w", **(defaults | shape | options))
    dataset.write(np.stack(bands))
    return dataset


def main(folder: Path) -> None:
    with_hole = np.where(HOLE, -9999, GROUND).astype("float32")
    valid = np.where(HOLE, 0, 255).astype("uint8")
    create(folder / "plain.tif", GROUND).close()
    create(folder / "south-up.tif", GROUND[::-1], transform=Affine(2, 0, 500_000, 0, 2, 5_000_000)).close()
    create(folder / "turned.tif", GROUND, transform=NORTH_UP * Affine.rotation(30)).close()
    create(folder / "sheared.tif", GROUND, transform=NORTH_UP * Affine.shear(20)).close()
    create(folder / "sparse.tif", with_hole, nodata=-9999, sparse_ok=True, **TILED).close()
    for name, is_internal, options in [
        ("mask.tif", True, {}),
        ("mask-big-endian.tif", True, TILED | {"endianness": "big", "bigtiff": "yes"}),
        ("mask-beside.tif", False, {}),
    ]:
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal),
            create(folder / name, with_hole, **options) as file,
        ):
            file.write_mask(valid)
    quarter_metres = np.where(HOLE, 0, 4 * (GROUND - 50)).astype("uint16")
    with create(folder / "alpha.tif", quarter_metres, valid.astype("uint16") * 257, alpha="yes") as file:
        file.scales, file.offsets = (0.25, 1), (50, 0)
    with create(folder / "centimetres.tif", (100 * GROUND).astype("int32")) as file:
        file.units = ("cm",)
    in_feet = {"transform": Affine(2 / US_FOOT, 0, 6e6, 0, -2 / US_FOOT, 2e6)}
    create(folder / "feet-unsaid.tif", GROUND / US_FOOT, crs="EPSG:2227", **in_feet).close()
    grid = {"driver": "AAIGrid", "compress": None, "decimal_precision": 3}
    create(folder / "feet.asc", GROUND / US_FOOT, crs="EPSG:2227+6360", **in_feet, **grid).close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
