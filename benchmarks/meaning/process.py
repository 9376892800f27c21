import psutil


def resident_megabytes() -> float:
    """Mapped files count."""
    return float(psutil.Process().memory_info().rss / 1e6)
