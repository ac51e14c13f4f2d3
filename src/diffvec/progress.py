"""What the `progress=` option means."""

from typing import Any

from tqdm.auto import tqdm


def progress_bar(progress: bool | None, **options: Any) -> tqdm:
    """Shown always, never, or for None only on a terminal."""
    return tqdm(disable=None if progress is None else not progress, **options)
