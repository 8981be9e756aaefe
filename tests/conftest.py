"""Fits pytest to the scenarios and to CTest. BUILD/tests/pytest-HOST sets BUILD, HOST and MPICC."""
import inspect
import os

import pytest
from rig import SKIPPED, Rig


@pytest.fixture
def rig(tmp_path):
    return Rig(os.environ["BUILD"], os.environ["HOST"], os.environ["MPICC"], tmp_path)


def pytest_pycollect_makeitem(name, obj):
    """Collects no function that lacks both the rig and pytest's usual prefix."""
    takes_rig = inspect.isfunction(obj) and "rig" in inspect.signature(obj).parameters
    return None if takes_rig or inspect.isclass(obj) or name.startswith("test_") else []


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest of a run in which every test was skipped."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == pytest.ExitCode.OK and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = SKIPPED
