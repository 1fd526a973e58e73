import numpy as np
from numpy.typing import NDArray

def add(total: NDArray[np.float32], block: NDArray[np.float32], matrix: NDArray[np.float32]) -> None:
    """Adds `matrix @ block` to the first frames of `total`."""
