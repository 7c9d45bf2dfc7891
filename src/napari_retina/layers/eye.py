"""One open photograph: its layers, its masks' history, and the measurements that belong to them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from napari_retina.cohort.processing import settings_of
from napari_retina.cohort.reviewing import Case
from napari_retina.errors import RetinaError
from napari_retina.layers.mask_layers import MaskLayers
from napari_retina.layers.overlays import Overlays
from napari_retina.layers.photograph import VIEWS, enhanced
from napari_retina.layers.placement import PLACEMENT, microns_per_pixel, place_like, placement_of
from napari_retina.metrics.calibration import Calibration
from napari_retina.metrics.measurements import Measurements, measure_masks
from napari_retina.segmentation import Point, Segmentation
from napari_retina.settings import Settings
from napari_retina.storage.records import Review


class Inputs(NamedTuple):
    """All that measurements depend on. Two are equal only where their masks are the very same object."""

    masks: Segmentation
    deleted: list[str]
    settings: Settings
    calibration: Calibration


class Eye:
    """``on_touch`` is called when something may have changed; ``on_edit`` when the masks have."""

    def __init__(
        self,
        viewer: ViewerModel,
        case: Case,
        image: Image | None,
        own_layers: dict[str, Labels],
        suffix: str,
        on_touch: Callable[["Eye"], None],
        on_edit: Callable[["Eye"], None],
    ) -> None:
        self.viewer, self.case, self.image, self.suffix = viewer, case, image, suffix
        self.draft_key = case.draft_key
        self.own_settings: dict[str, Any] = dict(case.review.settings)
        self.measurements: Measurements | None = None
        self.measured: Inputs | None = None
        self.view_layer: Image | None = None
        self.overlays = Overlays(viewer, suffix)
        self.masks = MaskLayers(viewer, case.saved, lambda: on_touch(self), lambda: on_edit(self))
        self._on_touch, self._is_moving = on_touch, False
        for name, layer in own_layers.items():
            self.masks.adopt(name, layer)
        self.anchor: Layer = next(iter(own_layers.values()), None) or image or Labels(case.saved.field.astype("u1"))
        self.restore_layers()

    @property
    def name(self) -> str:
        return self.case.record.image

    @property
    def layers(self) -> list[Layer]:
        members = [self.image, self.view_layer, *self.masks.layers.values(), *self.overlays.layers.values()]
        return [layer for layer in members if layer is not None and layer in self.viewer.layers]

    @property
    def can_show_another(self) -> bool:
        """A scale would pass this photograph's calibration on to the next."""
        return self.image in self.viewer.layers and not self.masks.deleted and set(self.anchor.scale) == {1}

    @property
    def is_corrected(self) -> bool:
        return bool(self.masks.history.masks.differences(self.case.automatic))

    @property
    def has_unsaved_corrections(self) -> bool:
        return bool(self.masks.history.masks.differences(self.case.saved))

    @property
    def is_stale(self) -> bool:
        return self.measured != self.inputs()

    def review(self) -> Review:
        try:
            from_layer = microns_per_pixel(self.anchor) or self.case.review.layer_microns_per_pixel
        except RetinaError:
            from_layer = None
        return replace(self.case.review, settings=self.own_settings.copy(), layer_microns_per_pixel=from_layer)

    def inputs(self) -> Inputs:
        return Inputs(self.masks.history.masks, self.masks.deleted, *settings_of(self.case.record, self.review()))

    def measuring(self) -> Callable[[], tuple[Inputs, Measurements]]:
        """The work, which touches no layer and so may run on any thread."""
        inputs, masks = self.inputs(), self.masks.shown()
        return lambda: (inputs, measure_masks(masks, inputs.settings, inputs.calibration))

    def correct(self, correction: Callable[..., Segmentation], place: Point, *details: float) -> None:
        self.masks.absorb()
        self.restore_layers()
        measurements = self.measuring()()[1] if self.is_stale else self.measurements
        self.masks.apply(correction(self.masks.history.masks, measurements, place, *details))

    def restore_layers(self) -> None:
        self.masks.add_missing(self.suffix, placement_of(self.anchor))
        self.follow_placement()

    def follow_placement(self) -> None:
        """Scale or move any one layer, and the others go with it."""
        for layer in self.layers:
            for name in PLACEMENT:
                getattr(layer.events, name).connect(self._moved)

    def show_view(self, view: str) -> None:
        if self.view_layer in self.viewer.layers:
            self.viewer.layers.remove(self.view_layer)
        self.view_layer = None
        if view != VIEWS[0] and self.case.picture:
            selection, pixels = list(self.viewer.layers.selection), enhanced(self.case.picture.pixels, view)
            position = self.viewer.layers.index(self.image) + 1 if self.image in self.viewer.layers else 0
            self.view_layer = Image(pixels, rgb=True, name=view + self.suffix, **placement_of(self.anchor))
            self.viewer.layers.insert(position, self.view_layer)
            self.viewer.layers.selection = selection

    def release(self) -> None:
        """Let go of the user's layers, and remove those that only show measurements."""
        for layer in self.layers:
            for name in PLACEMENT:
                getattr(layer.events, name).disconnect(self._moved)
        self.masks.release()
        for layer in self.layers:
            if layer is not self.image:
                self.viewer.layers.remove(layer)

    def _moved(self, event: Any) -> None:
        if not self._is_moving:
            self._is_moving = True
            try:
                for layer in {*self.layers, self.anchor} - {event.source}:
                    place_like(layer, event.source)
            finally:
                self._is_moving = False
            self._on_touch(self)
