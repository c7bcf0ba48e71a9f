"""Fill the lab's cache ahead of the tests: PYTHONPATH=tests python -m support.lab.prepare"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from support.lab.cache import CACHE, LabError
from support.lab.images import SUITES, simulated_libraries, torch_layer
from support.lab.repositories import apt_repository, package_index


def main():
    if os.geteuid() != 0:
        sys.exit("lab: building node images needs root")
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(build, release) for build in (apt_repository, torch_layer) for release in SUITES]
        jobs += [pool.submit(build) for build in (package_index, simulated_libraries)]
    try:
        for job in jobs:
            job.result()
    except LabError as error:
        sys.exit(f"lab: {error}")
    print(f"lab: {CACHE} is ready")


if __name__ == "__main__":
    main()
