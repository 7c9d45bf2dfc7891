"""Each network against its paper."""

import pytest
import torch
from torch.nn import functional as F

from napari_retina.networks.blocks import MultiScaleSkip, fold_batch_norm
from napari_retina.networks.cascade import CascadeNet
from napari_retina.networks.msfe_dr import AdaIN, UNetMsfeDr, round_through
from napari_retina.networks.rmhas import RmhasNet
from napari_retina_train.crops import PLANES
from napari_retina_train.losses import Batch, default_loss, dice_loss, focal_loss, msfe_dr_loss, rmhas_loss
from napari_retina_train.recipe import load_recipe
from napari_retina_train.trainer import learning_rate

NARROW = (4, 8, 8, 8)


@pytest.fixture
def batch():
    torch.manual_seed(0)
    planes = torch.rand(2, len(PLANES), 64, 64)
    planes[:, 3:] = planes[:, 3:].round()
    planes[:, PLANES.index("walls")] = 0
    return Batch(planes, torch.ones(2, 4))


def test_adain_gives_each_channel_the_styles_mean_and_spread():
    torch.manual_seed(0)
    adain, style = AdaIN(3), torch.randn(2, 8)
    gamma, beta = adain.mlp(style).chunk(2, 1)
    styled = adain(5 * torch.randn(2, 3, 16, 16) + 7, style)
    torch.testing.assert_close(styled.mean((2, 3)), beta, atol=1e-4, rtol=0)
    torch.testing.assert_close(styled.std((2, 3), correction=0), gamma.abs(), atol=1e-4, rtol=0)


def test_msfe_weights_three_dilations_by_attention_and_adds_its_input():
    torch.manual_seed(0)
    block, x = MultiScaleSkip(8).eval(), torch.randn(1, 8, 16, 16)
    scales = [
        norm(F.conv2d(x, conv.weight, padding=r, dilation=r)).relu()
        for r, (conv, norm, _) in zip((1, 2, 3), block.branches)
    ]
    joined = torch.cat(scales, 1)
    weights = block.attention[3](block.attention[1](joined.mean((2, 3), keepdim=True)).relu()).sigmoid()
    torch.testing.assert_close(block(x), x + block.project(joined * weights))


def test_the_content_map_has_eight_binary_channels_and_passes_gradients(batch):
    content = UNetMsfeDr(64, NARROW)(batch.image, batch.plane("field"))["content"]
    assert content.shape == (2, 8, 64, 64)
    assert set(content.unique().tolist()) == {0, 1}
    round_through(x := torch.tensor([0.2, 0.7], requires_grad=True)).sum().backward()
    assert x.grad.tolist() == [1, 1]


def test_dice_and_focal_losses_by_hand():
    logits, target = torch.tensor([0.8, 0.4]).logit().view(1, 1, 1, 2), torch.tensor([1.0, 0]).view(1, 1, 1, 2)
    assert dice_loss(logits, target, smooth=0).item() == pytest.approx(1 - 1.6 / 2.2)
    assert focal_loss(logits, target).item() == pytest.approx((0.04 * 0.22314 + 0.16 * 0.51083) / 2, rel=1e-4)


def test_the_four_terms_of_the_msfe_dr_loss(batch):
    network, vessel = UNetMsfeDr(64, NARROW), batch.plane("vessel")
    logits = network(batch.image, batch.plane("field"))
    torch.manual_seed(1)
    total = msfe_dr_loss(network, logits, batch)
    torch.manual_seed(1)
    z, image, content = torch.randn(2, 8), 2 * batch.image - 1, logits["content"]
    rebuilding = (network.decoder(content, network.style_encoder(image)) - image).abs().mean()
    style = (network.style_encoder(network.decoder(content, z)) - z).abs().mean()
    segmenting = (dice_loss(logits["vessel"], vessel) + focal_loss(logits["vessel"], vessel)).mean()
    torch.testing.assert_close(total, segmenting + rebuilding + style)


@pytest.mark.parametrize("msfe", [False, True])
@pytest.mark.parametrize("dr", [False, True])
def test_the_ablation_switches(msfe, dr):
    kinds = {type(module) for module in UNetMsfeDr(64, NARROW, msfe, dr).modules()}
    assert (MultiScaleSkip in kinds, AdaIN in kinds) == (msfe, dr)


def test_rmhas_has_the_papers_size_guidance_and_loss(batch):
    network = RmhasNet().eval()
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(560_000, rel=0.05)
    logits = network(batch.image, batch.plane("field"))
    guided = torch.cat([batch.image, logits["vessel"].sigmoid()], 1)
    torch.testing.assert_close(logits["vein"], network.branches["vein"](guided))
    entropy = F.binary_cross_entropy_with_logits(logits["disc"], batch.plane("disc"))
    expected = (entropy + 3 * dice_loss(logits["disc"], batch.plane("disc")).mean()) / 4
    torch.testing.assert_close(rmhas_loss(network, {"disc": logits["disc"]}, batch), expected)


def test_the_cosine_schedule():
    recipe = load_recipe("rmhas", None)
    rates = [learning_rate(recipe, recipe.stages[0], progress) for progress in (0.5, 1)]
    assert rates == pytest.approx([(1e-2 + 1e-5) / 2, 1e-5])


def test_a_missing_label_teaches_nothing(batch):
    network = CascadeNet(64)
    only_discs = Batch(batch.planes, torch.tensor([[0.0, 0, 1, 0]] * 2))
    default_loss(network, network(batch.image, batch.plane("field")), only_discs).backward()
    assert network.landmarks.weight.grad[0].any()
    assert not network.landmarks.weight.grad[1].any()
    assert not any(parameter.grad.any() for parameter in network.trunk.parameters())


@pytest.mark.parametrize(
    "build", [lambda: CascadeNet(64), lambda: RmhasNet(64), lambda: UNetMsfeDr(64, NARROW, dr=False)]
)
def test_folding_batch_norm_changes_nothing(build, batch):
    network, inputs = build(), (batch.image, batch.plane("field"))
    network(*inputs)
    before = network.eval()(*inputs)
    fold_batch_norm(network)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    torch.testing.assert_close(network(*inputs), before, atol=1e-4, rtol=1e-3)
