"""The conda environments of the peers. One is where --peers says, and the others beside it."""
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

MAIN, GLM, R = "peers", "glm", "r"

# glum needs an older Python than the others do.
PACKAGES = {
    GLM: ["python=3.11", "glum", "boost-histogram", "h5py"],
    R: ["r-base", "r-glmnet", "r-fixest"],
}


def prefix_of(options: Namespace, environment: str) -> Path:
    peers: Path = options.peers
    return peers if environment == MAIN else peers.with_name(environment)


def install(options: Namespace, main_packages: list[str]) -> None:
    for environment, packages in {MAIN: main_packages, **PACKAGES}.items():
        prefix = prefix_of(options, environment)
        subprocess.run(["micromamba", "create", "--yes", "--prefix", prefix,
                        "--override-channels", "--channel", "conda-forge", *packages],
                       stdout=sys.stderr, check=True)
