"""Everything that is traced once from the masks. A ``need_`` method raises the reason why a part is lacking."""

import cv2
import numpy as np

from napari_retina.errors import Unmeasurable
from napari_retina.imaging.field import field_diameter
from napari_retina.metrics.calibration import Calibration, choose_calibration
from napari_retina.metrics.catalogue import CLASSES, ZONES
from napari_retina.metrics.regions import Atlas, coverage
from napari_retina.metrics.trunks import Trunk, find_trunks
from napari_retina.segmentation import Segmentation
from napari_retina.settings import Settings
from napari_retina.vessels.centrelines import Surroundings
from napari_retina.vessels.disc import Disc, fit_disc
from napari_retina.vessels.forest import Forest, grow_forest
from napari_retina.vessels.skeleton import Skeleton, fill_pinholes, thin

UNCLASSIFIED = "unclassified"
MAX_WALLS_PER_ROW = 200  # a retina has under 80
MAX_COVERED = 0.6
FRINGE_SHARE = 1 / 400  # of the field's diameter


class Scene:
    def __init__(self, masks: Segmentation, settings: Settings, calibration: Calibration) -> None:
        self.masks, self.settings = masks, settings
        self.scale = field_diameter(masks.field)
        self.disc: Disc | None = None
        self.skeletons: dict[str, Skeleton] = {}
        self.forests: dict[str, Forest] = {}
        self._lacks: dict[str, str] = {}
        try:
            self.disc = fit_disc(masks.disc, masks.field)
        except Unmeasurable as reason:
            self._lacks["disc"] = str(reason)
        self.fovea = complex(masks.fovea[1], masks.fovea[0]) if masks.fovea else None
        self.atlas = Atlas(self.disc, self.fovea)
        self.calibration = choose_calibration(settings, calibration, self.disc, self.scale)
        self.field_area = np.count_nonzero(masks.field)
        traced = {"artery": (masks.artery, masks.vein), "vein": (masks.vein, masks.artery)}
        for kind, (mask, other) in (traced | {UNCLASSIFIED: (self._unclassified(), None)}).items():
            try:
                self._trace(kind, mask, other)
            except Unmeasurable as reason:
                self._lacks[kind] = self._lacks["vessel"] = str(reason)
        self.trunks = {
            kind: find_trunks(self.forests[kind], self.disc) for kind in CLASSES if self.disc and kind in self.forests
        }

    def need_disc(self) -> Disc:
        if not self.disc:
            raise Unmeasurable(self._lacks["disc"])
        return self.disc

    def need_fovea(self) -> complex:
        if self.fovea is None:
            raise Unmeasurable("the fovea is out of view, or was not found or given")
        return self.fovea

    def need_zone(self, zone: str) -> None:
        seen, least = coverage(self.masks.field, self.need_disc(), zone), self.settings.min_zone_coverage
        if seen < least:
            raise Unmeasurable(f"only {int(100 * seen)} % of the {ZONES[zone]} is in view; {100 * least:g} % is needed")

    def need_mask(self, group: str) -> np.ndarray:
        mask = getattr(self.masks, group)
        if not mask.any():
            raise Unmeasurable((group != "vessel" and self.masks.why_unclassified) or f"the {group} mask is empty")
        return mask

    def need_forests(self, group: str) -> list[str]:
        """The kinds of vessel in a group, which is a class or "vessel"."""
        kinds = [kind for kind in self.forests if group in (kind, "vessel")]
        if group in self._lacks:
            raise Unmeasurable(self._lacks[group])
        if not kinds:
            self.need_mask(group)
            raise Unmeasurable(f"the {group} mask holds nothing long enough to be a vessel")
        return kinds

    def is_left_out(self, kind: str, trunk: Trunk) -> bool:
        """Whether the grader marked a point on the trunk."""
        places, reach = self.forests[kind].lines.places[trunk.sections["extended"]], trunk.widths["standard"] / 2 + 1
        return any(abs(places - complex(column, row)).min() <= reach for row, column in self.masks.left_out)

    def counted_trunks(self, kind: str) -> list[Trunk]:
        self.need_forests(kind)
        return [trunk for trunk in self.trunks[kind] if not self.is_left_out(kind, trunk)]

    def _unclassified(self) -> np.ndarray:
        """Vessel that has no class, without the fringe left where the vessel mask is drawn a little wider."""
        classified = self.masks.artery | self.masks.vein
        rest = self.masks.vessel & ~classified
        if not rest.any():
            return rest
        side = 2 * int(np.ceil(FRINGE_SHARE * self.scale)) + 1
        return rest & ~cv2.dilate(classified.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)

    def _trace(self, kind: str, mask: np.ndarray, other: np.ndarray | None) -> None:
        area, name = np.count_nonzero(mask), "vessel" if kind == UNCLASSIFIED else kind
        if not area:
            return
        if np.count_nonzero(mask[::4, 1:] != mask[::4, :-1]) > MAX_WALLS_PER_ROW * self.scale / 4:
            raise Unmeasurable(f"the {name} mask is too finely speckled to be vessels")
        image = fill_pinholes(mask, self.scale)
        self.skeletons[kind] = thin(image, self.scale)
        if area > MAX_COVERED * self.field_area:
            raise Unmeasurable(f"the {name} mask covers most of the field of view; it may be inverted")
        around = Surroundings(self.masks.field, self.scale, self.masks.vessel, other, self.disc)
        if forest := grow_forest(self.skeletons[kind], image, around):
            self.forests[kind] = forest
