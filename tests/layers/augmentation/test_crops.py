import numpy as np

from tf_caps.layers.augmentation.crops import RandomCrop

IMAGE = np.arange(1, 37, dtype=np.float32).reshape(6, 6, 1)
BATCH = np.stack([IMAGE] * 400)


def test_training_draws_every_crop_and_its_mirror_and_testing_the_middle():
    crop = RandomCrop(2)
    windows = [IMAGE[y : y + 4, x : x + 4] for y in range(3) for x in range(3)]
    expected = {view.tobytes() for window in windows for view in (window, window[:, ::-1])}
    assert {view.tobytes() for view in crop(BATCH, training=True).numpy()} == expected
    np.testing.assert_array_equal(crop(BATCH), BATCH[:, 1:5, 1:5])


def test_erasing_blanks_a_square_and_nothing_else():
    erased = RandomCrop(0, flip=False, erase=0.5)(BATCH, training=True).numpy()
    assert ((erased == BATCH) | (erased == 0)).all()
    assert (erased == 0).sum(axis=(1, 2, 3)).max() == 9
