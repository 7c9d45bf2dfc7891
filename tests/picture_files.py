"""Write photographs the way cameras do."""

import io

import numpy as np
import pydicom
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, generate_uid


def save_dicom(path, rgb, jpeg=False, spacing_mm=0.018):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = "1.2.840.10008.5.1.4.1.1.77.1.5.1", generate_uid()
    dataset.PatientName, dataset.PatientID, dataset.PixelSpacing = "SECRET^NAME", "SECRET-ID", [spacing_mm] * 2
    dataset.set_pixel_data(rgb, "RGB", 8)
    if jpeg:
        Image.fromarray(rgb).save(encoded := io.BytesIO(), "JPEG", quality=95, subsampling="4:2:2")
        dataset.PixelData, dataset.PhotometricInterpretation = encapsulate([encoded.getvalue()]), "YBR_FULL_422"
        dataset["PixelData"].is_undefined_length = True
        dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    dataset.save_as(path, enforce_file_format=True)


def save_turned(path, rgb):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(path, exif=exif)
