"""FACEPRO's steps."""

from collections.abc import Callable

from facepro.steps import (
    blurring,
    building,
    comparing,
    detecting,
    evaluating,
    grouping,
    models,
    recognizing,
    tagging,
    viewing,
)
from impro import hookimpl


@hookimpl
def impro_operators() -> list[Callable[..., object]]:
    return [
        building.face_train,
        recognizing.face_recognize,
        recognizing.face_match,
        comparing.face_compare,
        models.face_models,
        detecting.face_detect,
        grouping.face_group,
        blurring.face_blur,
        tagging.face_tag,
        tagging.face_label,
        building.face_enroll,
        recognizing.face_learn,
        building.face_retrain,
        viewing.face_list,
        building.face_rename,
        building.face_forget,
        viewing.face_members,
        viewing.face_eigenfaces,
        viewing.face_project,
        viewing.face_reconstruct,
        evaluating.face_evaluate,
        viewing.face_sample,
    ]
