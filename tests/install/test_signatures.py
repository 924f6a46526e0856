"""`help`, editors and `create_autospec` read the signatures of what users call."""

import inspect

import pytest

import bem
from bem_actors.service import Service


@pytest.mark.parametrize(
    ("function", "parameter"),
    [
        (bem.Filter.update, "detections"),
        (bem.Filter.follow, "detections"),
        (bem.to_supervision, "names"),
        (Service, "settings"),
    ],
)
def test_a_signature_can_be_read(function, parameter):
    assert parameter in inspect.signature(function).parameters
