"""Decode a picture file to its pixels, upright and at their stored depth."""

import gzip
import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from napari_retina.errors import RetinaError

MAX_PIXELS = 100_000_000
MAX_UNPACKED_BYTES = 8 * MAX_PIXELS
TIFF_SUFFIXES = (".tif", ".tiff")
DICOM_SUFFIXES = (".dcm", ".dicom")
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".webp", ".gif", *TIFF_SUFFIXES, *DICOM_SUFFIXES)
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
TOO_LARGE = f"it is larger than the limit of {MAX_PIXELS // 10**6} megapixels"


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: np.ndarray
    """Rows by columns, with a last axis for colour and alpha where the file has them."""
    orientation: int = 1
    """The EXIF orientation that was applied."""
    microns_per_pixel: float | None = None
    palette_indices: np.ndarray | None = None


def is_picture(path: Path) -> bool:
    """Judged by the name, but for DICOM files, which often have no suffix or a numeric one."""
    if path.name.lower().removesuffix(".gz").endswith(SUFFIXES):
        return True
    if path.suffix[1:].isalpha() or path.name == "DICOMDIR" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def read_picture(path: Path) -> Picture:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            # Decoders ask the file for its length, and a gzipped one would give its packed length.
            return _decode(io.BytesIO(file.read(MAX_UNPACKED_BYTES)) if isinstance(file, gzip.GzipFile) else file)
    except FileNotFoundError:
        cause = "there is no such file"
    except UnidentifiedImageError:
        cause = "it is not a picture in a known format (JPEG, PNG, TIFF, BMP, PPM, WebP or DICOM)"
    except Image.DecompressionBombError:
        cause = TOO_LARGE
    except RetinaError as error:
        cause = str(error)
    except (PermissionError, IsADirectoryError) as error:
        cause = str(error.strerror).lower()
    except MemoryError:
        raise
    except Exception as error:  # each decoder has its own exceptions for a damaged file
        cause = f"the file is damaged or incomplete ({error})"
    raise RetinaError(f"{path.name} cannot be read: {cause}.")


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF or TIFF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def refuse_if_large(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise RetinaError(TOO_LARGE)


def _decode(file: IO[bytes]) -> Picture:
    start = file.read(132)
    file.seek(0)
    if start[128:] == b"DICM":
        return _decode_dicom(file)
    return _decode_tiff(file) if start.startswith(TIFF_SIGNATURES) else _decode_common(file)


def _decode_common(file: IO[bytes]) -> Picture:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(file, formats=("JPEG", "PNG", "BMP", "PPM", "WEBP", "GIF"))
    refuse_if_large(image.height, image.width)
    layout = image.tile[0].args if image.tile else None
    deep_colour = (image.format == "PNG" and layout in ("RGB;16B", "RGBA;16B")) or (
        image.format == "PPM" and image.mode == "RGB" and isinstance(layout, tuple) and layout[-1] > 255
    )
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    indices = upright(np.asarray(image), orientation) if image.mode == "P" else None
    if deep_colour:  # Pillow would keep only the upper eight bits
        file.seek(0)
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    elif image.mode in ("P", "PA", "CMYK", "YCbCr"):
        pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    else:
        pixels = np.asarray(image)
    return Picture(upright(pixels, orientation), orientation, palette_indices=indices)


def _decode_tiff(file: IO[bytes]) -> Picture:
    import tifffile

    with tifffile.TiffFile(file, name="picture.tif") as tiff:
        page, series = tiff.pages.first, tiff.series[0]
        refuse_if_large(page.imagelength, page.imagewidth)
        axes = series.axes.replace("C", "S")
        if sorted(axes) not in (["X", "Y"], ["S", "X", "Y"]) or series.size > 4 * page.imagelength * page.imagewidth:
            raise RetinaError("it is a stack of several pictures; save each one by itself")
        pixels = np.moveaxis(series.asarray(), [axes.index("Y"), axes.index("X")], [0, 1])
        orientation = int(page.tags.valueof("Orientation", 1))
        pixels, indices = upright(pixels, orientation), None
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            pixels, indices = page.colormap.T[pixels.astype(int)], pixels
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = ~pixels
        elif page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            pixels = np.asarray(Image.frombytes("CMYK", pixels.shape[1::-1], pixels.tobytes()).convert("RGB"))
    return Picture(pixels, orientation, palette_indices=indices)


def _decode_dicom(file: IO[bytes]) -> Picture:
    """Only the pixels and their spacing leave this function: no patient field does."""
    import pydicom

    header = pydicom.dcmread(file, stop_before_pixels=True)
    if "Rows" not in header:
        raise RetinaError("it is a DICOM file without a picture")
    refuse_if_large(header.Rows, header.Columns)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise RetinaError("it is a stack of several pictures; save each one by itself")
    syntax = header.file_meta.TransferSyntaxUID
    if syntax.is_compressed and not pydicom.pixels.get_decoder(syntax).is_available:
        raise RetinaError(f"its compression, {syntax.name}, needs a decoder; run 'pip install pylibjpeg[all]'")
    file.seek(0)
    dataset = pydicom.dcmread(io.BytesIO(file.read()))
    pixels = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = pydicom.pixels.apply_color_lut(pixels, dataset)
    elif dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = (2**dataset.BitsStored - 1) - pixels
    row_mm, column_mm = (float(step) for step in dataset.get("PixelSpacing") or (0, 0))
    if abs(row_mm - column_mm) > 0.01 * row_mm:
        raise RetinaError("its pixels are not square, so widths would depend on direction")
    return Picture(pixels, microns_per_pixel=500 * (row_mm + column_mm) or None)
