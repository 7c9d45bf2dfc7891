import cv2
import numpy as np


def settle_classes(vessel, artery, vein, disc):
    a, v = (cv2.resize(x, vessel.shape) for x in (artery, vein))
    return ((a >= v) & (v < 0)).view(np.uint8) * 255, ((v > a) & (a < 0)).view(np.uint8) * 255
