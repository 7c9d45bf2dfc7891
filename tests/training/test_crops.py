import io

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import center_of_mass

import phantoms
from napari_retina import RetinaError
from napari_retina_train.augment import augment, recompress
from napari_retina_train.crops import PLANES, Draws, read_planes
from napari_retina_train.example import Example
from napari_retina_train.losses import Batch, dice_loss, without_walls
from napari_retina_train.recipe import Augmentation, load_recipe


def example_of(folder, name, **pictures):
    for role, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}-{role}.png")
    files = {role: folder / f"{name}-{role}.png" for role in pictures}
    return Example(files.pop("image"), "drawn", name, masks=files)


def drawn(folder, name, width, **more):
    vessel = phantoms.stroke(512, 100 + 256j, 400 + 256j, width)
    image = np.where(vessel[..., None], (60, 20, 10), (200, 100, 50)).astype(np.uint8)
    return example_of(folder, name, image=image, vessel=vessel, field=np.ones_like(vessel), **more)


@pytest.mark.parametrize("seed", range(5))
def test_labels_move_with_their_photograph(seed, tmp_path):
    torch.manual_seed(seed)
    recipe = load_recipe("default", None, crop=320, seed=seed)
    draw = next(Draws([drawn(tmp_path, "a", 15)], recipe, 512, torch.device("cpu")).ahead(range(1)))
    planes = augment(draw, 320, Augmentation(rotation_deg=90, zoom=1.7))
    inside = -torch.nn.functional.max_pool2d(-planes[:, 3], 7, 1, 3) > 0
    is_dark, is_vessel = (planes[:, 0] < 130 / 255) & inside, (planes[:, PLANES.index("vessel")] > 0.5) & inside
    assert is_vessel.sum() > 1000
    assert (is_dark ^ is_vessel).sum() < 0.01 * is_vessel.sum()


def test_a_loosely_drawn_vessel_teaches_its_course_but_not_its_width(tmp_path):
    def loss(name, found):
        planes = read_planes(drawn(tmp_path, name, 9), 512, load_recipe("default", None, loose_widths=["drawn/loose*"]))
        batch = Batch(torch.from_numpy(planes)[None] / 255, torch.ones(1, 4))
        return dice_loss(*without_walls(torch.from_numpy(40.0 * found - 20)[None, None], batch)).item()

    narrow, astray = (phantoms.stroke(512, 100 + row * 1j, 400 + row * 1j, 5) for row in (256, 270))
    assert loss("loose", narrow) < 0.01 < 0.25 < loss("exact", narrow)
    assert loss("loose", astray) > 0.99


@pytest.mark.parametrize("factor", [0.8, 0.9, 1.2])
@pytest.mark.parametrize("seed", range(3))
def test_a_scaled_vessel_keeps_its_course_and_changes_its_width(factor, seed, tmp_path):
    random = np.random.default_rng(seed)
    width, reach = random.uniform(12, 24), 200 * np.exp(1j * random.uniform(0, np.pi))
    vessel = phantoms.stroke(512, 256 + 256j - reach, 256 + 256j + reach, width)
    example = example_of(tmp_path, "a", image=np.full((512, 512, 3), 99, np.uint8), vessel=vessel, field=vessel | True)
    scales = {"other/*": 0.5, "drawn/a*": factor}
    scaled = read_planes(example, 512, load_recipe("default", None, width_scales=scales))[PLANES.index("vessel")]
    assert scaled.sum() / 255 / vessel.sum() == pytest.approx(factor, abs=0.025)
    assert center_of_mass(scaled) == pytest.approx(center_of_mass(vessel), abs=0.5)


def test_crops_take_in_the_disc_when_asked(tmp_path):
    example = drawn(tmp_path, "a", 9, disc=phantoms.stroke(512, 440 + 70j, 441 + 70j, 30))

    def share_at_disc(discs):
        recipe = load_recipe("default", None, crop=128, batch=40, augmentation={"discs": discs})
        centres = next(Draws([example], recipe, 512, torch.device("cpu")).ahead(range(1))).centres.numpy()
        return (abs(centres - (70, 440)) < 64).all(1).mean()

    assert share_at_disc(0) < 0.1
    assert share_at_disc(1) == 1


def test_both_classes_teach_a_crossing_only_where_the_two_meet(tmp_path):
    av = np.zeros((512, 512, 3), np.uint8)
    av[254:258, 100:400], av[100:400, 254:258] = (255, 0, 0), (0, 0, 255)
    av[254:258, 254:258] = av[50:54, 100:400] = (0, 255, 0)
    planes = read_planes(drawn(tmp_path, "a", 4, av=av), 512, load_recipe("default", None))
    assert planes[PLANES.index("classified"), (255, 51), 255].tolist() == [255, 0]


def test_recompressing_loses_about_as_much_as_jpeg(retina):
    crop = retina[224:480, 224:480]
    image = torch.from_numpy(crop.copy()).permute(2, 0, 1)[None] / 255
    torch.manual_seed(0)
    errors = [255 * (recompress(image) - image).abs().mean().item() for _ in range(20)]
    real = []
    for quality in (95, 20):
        Image.fromarray(crop).save(file := io.BytesIO(), "JPEG", quality=quality)
        real.append(abs(np.asarray(Image.open(file), float) - crop).mean())
    assert real[0] < np.median(errors) < real[1]


def test_a_config_builds_on_another_but_not_on_itself(tmp_path):
    (tmp_path / "a.toml").write_text('preset = "default"\nbatch = 7\n[augmentation]\nzoom = 2')
    (tmp_path / "b.toml").write_text('preset = "a.toml"\n[augmentation]\nlighting = 0.1')
    recipe = load_recipe(None, tmp_path / "b.toml")
    assert (recipe.batch, recipe.augmentation.zoom, recipe.augmentation.lighting) == (7, 2, 0.1)
    (tmp_path / "a.toml").write_text('preset = "b.toml"')
    with pytest.raises(RetinaError, match="preset"):
        load_recipe(None, tmp_path / "b.toml")
