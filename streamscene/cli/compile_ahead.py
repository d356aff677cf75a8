"""`streamscene compile`."""

from typing import Annotated

from typer import Option

from streamscene.values.errors import StreamsceneError


def compile_ahead(
    install: Annotated[
        bool, Option("--install", help="Keep them in the installation, for all users and for other machines.")
    ] = False,
) -> None:
    """Compile the kernels now, so that no camera waits for that."""
    from streamscene.models import kernel_cache

    if install:
        folder, cpu = kernel_cache.INSTALLED, kernel_cache.install_from_now_on()
    elif own := kernel_cache.user_folder():
        folder, cpu = own, "this machine"
    else:
        raise StreamsceneError("there is nowhere to keep the kernels: name a folder in NUMBA_CACHE_DIR")

    from streamscene.models.jit import KERNELS, compile_kernels
    from streamscene.pipeline.plugins import find_stages

    find_stages(())  # The stages import their kernels.
    compile_kernels()
    print(f"{len(KERNELS)} kernels are ready for {cpu}, in {folder}")
