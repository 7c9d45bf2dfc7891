"""Worker processes import this, so it stands alone."""

import os


def dies_at_a_disc_of_98(rgb, masks, measurements):
    if round(measurements.summary["disc_diameter_px"]) == 98:
        os._exit(1)
    return b""
