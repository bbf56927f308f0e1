import numpy as np
import pytest

import shadergen
from shadergen.runtime.device import Device


@pytest.fixture
def open_device():
    """Opens devices under the validation layer, which must stay silent until they are closed."""
    devices = []

    def opened(**options):
        devices.append(Device(validation=True, **options))
        return devices[-1]

    yield opened
    for device in devices:
        device.close()
        assert device.validation_messages == []


@pytest.fixture
def device(open_device):
    return open_device()


@pytest.fixture(scope="session")
def shared_device(toolchain):
    """One device for the tests that count nothing: lavapipe compiles each pipeline anew."""
    with Device(validation=True) as device:
        yield device
    assert device.validation_messages == []


@pytest.fixture
def lib(library, shared_device):
    yield shadergen.load(library.module(), device=shared_device)
    messages, shared_device.validation_messages[:] = shared_device.validation_messages[:], []
    assert messages == []


@pytest.fixture
def fresh(library, device):
    """The kernel library on a device that has made nothing yet."""
    return shadergen.load(library.module(), device=device)


@pytest.fixture
def load(project, device):
    return lambda files, **options: shadergen.load(
        project.write(files).root, **{"device": device, **options}
    )


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def normal(rng):
    return lambda *shape, dtype=np.float32: rng.standard_normal(shape).astype(dtype)
