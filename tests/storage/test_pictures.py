import gzip
import struct
import zlib

import cv2
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

from napari_retina import RetinaError
from napari_retina.storage.photographs import read_photograph
from picture_files import save_dicom, save_turned

LOSSLESS = {
    "plain.PNG": lambda path, rgb: Image.fromarray(rgb).save(path),
    "plain.bmp": lambda path, rgb: Image.fromarray(rgb).save(path),
    "plain.ppm": lambda path, rgb: Image.fromarray(rgb).save(path),
    "plain.webp": lambda path, rgb: Image.fromarray(rgb).save(path, lossless=True),
    "alpha.png": lambda path, rgb: Image.fromarray(rgb).convert("RGBA").save(path),
    "deep.png": lambda path, rgb: cv2.imwrite(str(path), rgb[..., ::-1] * np.uint16(257)),
    "twelve-bit.png": lambda path, rgb: cv2.imwrite(str(path), rgb[..., ::-1] * np.uint16(16)),
    "lzw.tif": lambda path, rgb: tifffile.imwrite(path, rgb, compression="lzw"),
    "deep.tiff": lambda path, rgb: tifffile.imwrite(path, rgb * np.uint16(257)),
    "twelve-bit.tif": lambda path, rgb: tifffile.imwrite(path, rgb * np.uint16(16)),
    "planar.tif": lambda path, rgb: tifffile.imwrite(
        path, np.moveaxis(rgb, 2, 0), photometric="rgb", planarconfig="separate"
    ),
    "turned.png": save_turned,
    "really a png.jpg": lambda path, rgb: Image.fromarray(rgb).save(path, "PNG"),
    "packed.ppm.gz": lambda path, rgb: path.write_bytes(
        gzip.compress(b"P6 %d %d 255\n" % rgb.shape[1::-1] + rgb.tobytes())
    ),
    "IM0001": save_dicom,
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_every_lossless_form_gives_the_same_pixels(name, retina, tmp_path):
    rgb = retina[100:500]
    LOSSLESS[name](tmp_path / name, rgb)
    assert np.array_equal(read_photograph(tmp_path / name).pixels, rgb)


def test_a_jpeg_compressed_dicom_gives_rgb_and_its_spacing(retina, tmp_path):
    save_dicom(tmp_path / "eye.dcm", retina, jpeg=True)
    picture = read_photograph(tmp_path / "eye.dcm")
    assert abs(picture.pixels - retina.astype(int)).mean() < 1.5
    assert picture.microns_per_pixel == pytest.approx(18)


def test_a_dicom_that_needs_a_decoder_is_not_called_damaged(retina, tmp_path):
    save_dicom(path := tmp_path / "eye.dcm", retina, jpeg=True)
    dataset = pydicom.dcmread(path)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    dataset.save_as(path)
    with pytest.raises(RetinaError, match=r"JPEG Lossless.*needs a decoder"):
        read_photograph(path)


@pytest.mark.parametrize("mode", ["P", "L"])
def test_palette_and_greyscale(mode, retina, tmp_path):
    image = Image.fromarray(retina).convert(mode)
    image.save(tmp_path / "eye.png")
    assert np.array_equal(read_photograph(tmp_path / "eye.png").pixels, image.convert("RGB"))


@pytest.mark.parametrize("name", ["eye.jpg", "eye.png", "eye.tif", "eye.bmp"])
def test_a_truncated_file_is_refused_by_name(name, retina, tmp_path):
    Image.fromarray(retina).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(RetinaError, match=f"{name} cannot be read: the file is damaged or incomplete"):
        read_photograph(path)


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side, tmp_path):
    Image.new("RGB", (64, 64)).save(path := tmp_path / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(RetinaError, match="100 megapixels"):
        read_photograph(path)


def test_a_stack_is_refused(retina, tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([retina] * 2))
    with pytest.raises(RetinaError, match="stack"):
        read_photograph(tmp_path / "stack.tif")
