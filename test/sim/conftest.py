"""Fixtures for the library's tests."""

from pathlib import Path

import pytest

RECIPES = Path(__file__).resolve().parents[2] / "config" / "train"


@pytest.fixture(scope="session")
def references(examples):
    """Of the built-in can, box and bottle."""
    from oath_sim.retarget.pipeline import prepare
    from oath_sim.scene.cell import Cell

    return [prepare(examples / f"{name}.npz", examples / "objects", Cell()) for name in ("can", "box", "bottle")]


@pytest.fixture(scope="session")
def recipes():
    """The folder of the training recipes."""
    return RECIPES


@pytest.fixture(scope="session")
def recipe():
    """The shipped policy's."""
    from oath_sim.learning.recipe import Recipe

    return Recipe.load(RECIPES / "oath.yaml")
