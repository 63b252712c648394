"""YCB's official meshes, fetched into the user's cache on first use."""

import gzip
import logging
import os
import shutil
import tarfile
import time
import zlib
from pathlib import Path

from filelock import FileLock

from simgen.assets import ycb
from simgen.assets.load import load_model
from simgen.errors import SimgenError
from simgen.storage import cache_dir

OFFICIAL_URL = "https://ycb-benchmarks.s3.amazonaws.com/data/google"
MEMBERS = ("textured.obj", "textured.mtl", "texture_map.png")
PAUSES_S = (0, 1, 3)
"""Before each try."""
TIMEOUT_S = 20
MOST_MEMBER_BYTES = 200_000_000
_log = logging.getLogger("simgen")


def cached_mesh(name: str) -> Path:
    """Where an object's mesh is, or will be once it has been fetched."""
    return (cache_dir("ycb") / name / "google_16k" / MEMBERS[0]).absolute()


def fetch(known: ycb.YcbObject) -> None:
    """Download and check an object, unless the cache has it. Its folder appears whole."""
    folder = cached_mesh(known.name).parent
    if _is_whole(folder):
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(".lock")):
        if _is_whole(folder):
            return
        base = (os.environ.get("SIMGEN_YCB_URL") or OFFICIAL_URL).rstrip("/")
        url, staging = f"{base}/{known.name}_google_16k.tgz", folder.with_name(".partial")
        for pause in PAUSES_S:
            time.sleep(pause)
            fault = _try(known, url, staging)
            if fault is None:
                shutil.rmtree(folder, ignore_errors=True)
                staging.rename(folder)
                return
        shutil.rmtree(staging)
    raise SimgenError(
        f"cannot download {url} in {len(PAUSES_S)} tries: {fault}. Unpack YCB's *_google_16k.tgz "
        "archives into one folder and give --objects FOLDER, or set SIMGEN_YCB_URL to a mirror. "
        "--objects parts works now, with no network."
    )


def _is_whole(folder: Path) -> bool:
    return all((folder / member).is_file() for member in MEMBERS)


def _try(known: ycb.YcbObject, url: str, staging: Path) -> str | None:
    """Fill `staging` with the object's files. Returns what went wrong, if anything did."""
    import pooch  # slow to import, and seldom needed
    import requests

    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    archive, mesh = staging / "archive.tgz", staging / MEMBERS[0]
    _log.warning(f"Downloading YCB's {known.name} ({known.ycb_id} of {len(ycb.objects())})")
    try:
        pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_S)(url, str(archive), None)
        _unpack(archive, known.name)
        # YCB publishes no hashes, so the mesh itself is measured.
        model = ycb.as_ycb(load_model(mesh, known="m"), known.ycb_id, mesh)
    except requests.HTTPError as error:
        return f"the server answered {str(error).partition(' for url')[0]}"
    except requests.RequestException as error:
        return f"the connection failed ({type(error).__name__})"
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, KeyError):
        return "what arrived is not a whole archive of this object"
    except SimgenError:
        return "what arrived is not this object's mesh and texture"
    archive.unlink()
    return None if model.texture else "what arrived has no texture"


def _unpack(archive: Path, name: str) -> None:
    """Copy the wanted members beside the archive. No name in it is ever used as a path."""
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        members = {member.name.removeprefix("./"): member for member in tar}
        while stream.read(1 << 20):  # the checksum is tested at the end
            pass
        for wanted in MEMBERS:
            member = members[f"{name}/google_16k/{wanted}"]
            if not member.isfile() or member.size > MOST_MEMBER_BYTES:
                raise tarfile.TarError(wanted)
            stream.seek(member.offset_data)
            archive.with_name(wanted).write_bytes(stream.read(member.size))
