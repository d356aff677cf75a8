"""Class names, from the model's metadata or from COCO, and the filter by label."""

import ast
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import streamscene as ss

Names = dict[int, str]

# COCO's categories by id. A dash is an id that the data set does not use.
_COCO = (
    "-,person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,-,stop sign,"
    "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,-,backpack,umbrella,-,-,"
    "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,"
    "surfboard,tennis racket,bottle,-,wine glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,"
    "broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,-,dining table,-,-,toilet,-,tv,"
    "laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,refrigerator,-,book,clock,vase,"
    "scissors,teddy bear,hair drier,toothbrush"
)
COCO91 = {number: name for number, name in enumerate(_COCO.split(",")) if name != "-"}
COCO80 = dict(enumerate(COCO91.values()))
KNOWN = {"coco80": COCO80, "coco91": COCO91}
# People, vehicles and animals; some models spell two of them as Pascal VOC does.
MOVING_CLASSES = {COCO91[number] for number in (*range(1, 10), *range(16, 26))} | {"motorbike", "aeroplane"}
COCO_LIKENESS = 0.75


def model_names(metadata: dict[str, str], config: dict[str, Any]) -> Names:
    """From Ultralytics' metadata or transformers' config. Empty if the model has neither."""
    try:
        names = ast.literal_eval(metadata["names"]) if "names" in metadata else config.get("id2label") or {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): str(name) for number, name in pairs}
    except (ValueError, SyntaxError, TypeError) as error:
        raise ss.StreamsceneError("its class names are neither a list nor a map from numbers") from error


def choose_names(given: Sequence[str], own: Names, class_count: int | None) -> Names:
    """The user's names, else the model's, else COCO's for as many classes as it has."""
    if len(given) == 1 and given[0].lower() in KNOWN:
        return KNOWN[given[0].lower()]
    # RF-DETR has a spare class after the named ones.
    if given and class_count and class_count - len(given) not in (0, 1):
        raise ss.StreamsceneError(f"it has {class_count} classes, but onnx.names has {len(given)}")
    return dict(enumerate(given)) or own or KNOWN.get(f"coco{class_count}", {})


def wanted_classes(labels: Sequence[str], names: Names) -> list[int] | None:
    """None stands for all, which a model without names gives by default."""
    lower = {number: name.lower() for number, name in names.items()}
    asked = {label.lower() for label in labels}
    if not asked:
        # A handbag would be counted beside its owner, and a bench would be tracked for ever.
        is_coco = len(set(lower.values()) & set(COCO80.values())) > COCO_LIKENESS * max(len(names), 80)
        asked = MOVING_CLASSES if is_coco else {"all"}
    elif unknown := sorted(asked - {"all", *lower.values()}):
        if not names:
            raise ss.StreamsceneError("it does not name its classes, so onnx.labels needs onnx.names")
        nearest = get_close_matches(unknown[0], set(lower.values()), n=5, cutoff=0)
        raise ss.StreamsceneError(f"it has no label {unknown[0]!r}; the nearest are {', '.join(nearest)}")
    if "all" in asked:
        return list(names) or None
    return [number for number, name in lower.items() if name in asked]
