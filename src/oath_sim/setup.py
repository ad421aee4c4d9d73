"""What colcon needs beyond `pyproject.toml`: a setup script, and an entry in the ament index."""

from setuptools import setup

distribution = setup(
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/oath_sim"]),
        # With --symlink-install, colcon builds in a folder of links to the packages and to these files.
        ("share/oath_sim", ["package.xml", "pyproject.toml"]),
    ],
)
# colcon reads the settings back as Python literals, which the object that setuptools keeps here is not.
distribution.python_requires = distribution.metadata.python_requires = str(distribution.python_requires)
