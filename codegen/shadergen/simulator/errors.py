"""How a simulation ends without a verdict. A mistake that it finds is a KernelFault."""

from shadergen.diagnostics import DeviceError


class NotSimulated(DeviceError):
    """The shader has something that the simulator does not know, or is too large for it."""

    def __init__(self, what: str) -> None:
        super().__init__(what)

    def __str__(self) -> str:
        return f"not simulated: {self.args[0]}"


class TooManySteps(DeviceError):
    """It may never end."""
