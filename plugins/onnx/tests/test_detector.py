import numpy as np
import pytest
from streamscene_onnx.detector import Detector
from streamscene_onnx.preprocessing import Preprocessing
from streamscene_onnx.settings import OnnxSettings

import streamscene as ss

BOX = 120, 60, 240, 300
OPEN = "batch, 3, height, width"
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NAMES = {"names": "{0: 'cat', 1: 'fox', 2: 'hen'}"}
EXPORTS = {
    "yolov5": {},
    "yolov8": {},
    "end-to-end": {"metadata": {"names": "['cat', 'fox', 'car']"}},
    "detr": {
        "classes": 91,
        "chosen": 3,
        "config": {"model_type": "detr"},
        "extra_inputs": ", int64[batch, 64, 64] pixel_mask",
    },
    "rt-detr": {
        "config": {"model_type": "d_fine"},
        "preprocessor_config": {"do_normalize": False, "image_mean": IMAGENET[0], "image_std": IMAGENET[1]},
    },
    "rf-detr": {"classes": 91, "chosen": 3},
    "rt-detr-deploy": {
        "config": {"id2label": {"2": "car"}},
        "extra_inputs": ", int64[batch, 2] orig_target_sizes",
    },
    "rt-detr-ultralytics": {
        "classes": 3,
        "metadata": {"names": "['cat', 'fox', 'car']", "description": "Ultralytics rt-detr-l model"},
    },
}


def load(model, **settings):
    return Detector(OnnxSettings(model=model, **settings))


def assert_finds(detector, image, label="car", score=0.9):
    found = detector(image)
    assert found.labels == [label]
    assert found.scores == pytest.approx([score], abs=1e-3)
    assert found.boxes[0] == pytest.approx(BOX, abs=3)


@pytest.mark.parametrize("shape", ["1, 3, 320, 320", "1, 3, 256, 384", OPEN])
@pytest.mark.parametrize("layout", EXPORTS)
def test_each_layout_is_recognised_and_gives_one_box_in_source_pixels(export, picture, layout, shape):
    detector = load(export(layout, shape=shape, **EXPORTS[layout]))
    assert detector.layout == layout
    for size in (640, 360), (361, 639):
        assert_finds(detector, picture(BOX, size))
    assert detector(picture()).boxes.shape == (0, 4)


def test_a_half_precision_model_is_fed_halves(export, picture):
    assert_finds(load(export(dtype="float16")), picture(BOX))


def test_a_one_class_yolov5_is_not_taken_for_an_end_to_end_model(export, picture):
    assert_finds(load(export("yolov5", classes=1, chosen=0)), picture(BOX), "0")


def test_rf_detr_with_four_logits_is_read_by_name(export, picture):
    assert_finds(load(export("rf-detr", classes=4), names="cat, fox, hen"), picture(BOX), "hen")


def test_mask_coefficients_are_not_read_as_classes(export, picture):
    def with_masks(outputs):
        table = np.pad(outputs["output0"], [(0, 0), (0, 0), (0, 32), (0, 0)], constant_values=5)
        return {"output0": table, "output1": np.zeros((10, 1, 32, 8, 8))}

    model = export(classes=3, metadata=NAMES | {"task": "segment"}, change=with_masks)
    assert_finds(load(model), picture(BOX), "hen")


def test_the_preprocessor_config_overrules_the_layouts_habits(export, picture):
    stated = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    statistics = (0.5,) * 3, (0.25,) * 3
    model = export(
        "rt-detr", statistics=statistics, config={"model_type": "rt_detr"}, preprocessor_config=stated
    )
    assert_finds(load(model), picture(BOX))


@pytest.mark.parametrize(
    ("preprocessing", "shape"),
    [
        (Preprocessing(letterbox=True, stride=32), (384, 640)),
        (Preprocessing(letterbox=True, stride=32).at(320), (192, 320)),
        (Preprocessing().with_config({"size": {"shortest_edge": 800, "longest_edge": 1333}}), (750, 1333)),
        (Preprocessing().with_config({"size": 450, "max_size": 1333}), (450, 800)),
        (Preprocessing().with_config({"size": {"height": 512, "width": 512}}), (512, 512)),
        (Preprocessing(size=(640, 640)).at(320), (320, 320)),
    ],
)
def test_an_open_input_gets_the_size_that_the_model_or_the_user_asks_for(picture, preprocessing, shape):
    assert preprocessing.prepare(picture(size=(1920, 1080))).tensor.shape == (1, 3, *shape)


def test_a_letterbox_is_centred_on_grey(picture):
    tensor = Preprocessing(size=(320, 320), letterbox=True).prepare(picture()).tensor
    assert tensor[0, 0, :, 0] * 255 == pytest.approx([114] * 70 + [150] * 180 + [114] * 70)


def test_weak_boxes_are_kept_for_the_tracker(export, picture):
    assert_finds(load(export(score=0.15)), picture(BOX), score=0.15)
    assert not load(export(score=0.15), min_score=0.2)(picture(BOX))


def test_an_object_with_two_labels_is_one_box(export, picture):
    def second_is_a_truck(outputs):
        outputs["output0"][-1, 0, 1, 5] = 7
        return outputs

    assert_finds(load(export("end-to-end", change=second_is_a_truck), names="coco80"), picture(BOX))


def test_boxes_that_are_not_numbers_are_dropped(export, picture):
    def spoil(outputs):
        outputs["output0"][-1, 0, 0, 0] = np.nan
        return outputs

    assert_finds(load(export(change=spoil)), picture(BOX), score=0.45)


def test_of_cocos_classes_only_what_moves_is_reported_unless_asked(export, picture):
    model = export(chosen=26)
    assert not load(model)(picture(BOX))
    for labels in "all", "person, Handbag", ["handbag"]:
        assert_finds(load(model, labels=labels), picture(BOX), "handbag")


def test_a_model_with_its_own_classes_reports_them_all(export, picture):
    assert_finds(load(export(classes=3, metadata=NAMES)), picture(BOX), "hen")


def test_a_detr_with_no_config_is_read_once_its_layout_is_set(export, picture):
    assert_finds(load(export("rt-detr"), layout="rt-detr"), picture(BOX))


def scaled(factor):
    return lambda outputs: {"output0": outputs["output0"] * 0 + factor * np.eye(10)[9].reshape(10, 1, 1, 1)}


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ({"shape": "1, 1, 320, 320"}, {}, "not one float picture"),
        ({"shape": "4, 3, 320, 320"}, {}, "not one float picture"),
        ({"dtype": "uint8"}, {}, "not one float picture"),
        ({"extra_inputs": ", float[1] threshold"}, {}, "threshold"),
        (
            {"change": lambda _: {"classes": np.zeros((10, 1, 1000))}},
            {},
            "classes [1, 1000], which is no YOLO",
        ),
        ({"metadata": {"task": "obb"}}, {}, "its task is obb"),
        ({"metadata": {"names": "__import__('os')"}}, {}, "class names"),
        ({"change": scaled(0.5)}, {}, "boxes are not in pixels"),
        ({"change": scaled(90)}, {}, "scores are not between 0 and 1"),
        ({"layout": "rt-detr"}, {}, "no config.json, so set onnx.layout"),
        ({"layout": "rt-detr", "config": {"model_type": "new"}}, {}, "'new' is not known"),
        ({"config": [1]}, {}, "config.json is not a JSON object"),
        ({}, {"layout": "detr"}, "cannot be read as detr"),
        ({}, {"labels": "persn"}, "no label 'persn'; the nearest are person"),
        ({"classes": 3}, {"labels": "person"}, "needs onnx.names"),
        ({}, {"names": "cat, dog"}, "80 classes, but onnx.names has 2"),
        ({}, {"size": 640}, "takes only 320x320"),
        ({}, {"providers": "AbacusExecutionProvider"}, "has no AbacusExecutionProvider"),
    ],
)
def test_a_model_that_cannot_be_used_gets_one_clear_line(export, capfd, model, settings, words):
    path = export(**model)
    with pytest.raises(ss.StreamsceneError) as raised:
        load(path, **settings)
    message = str(raised.value)
    assert message.startswith(f"model {path}: ") and words in message and "\n" not in message
    assert not capfd.readouterr().err


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a PyTorch checkpoint"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "best.pt").write_bytes(content)
    with pytest.raises(ss.StreamsceneError, match=r"best\.pt: ONNX Runtime cannot load it"):
        load(str(tmp_path / "best.pt"))
