"""Run the benchmarks and print one Markdown table."""

import argparse
import importlib
import pkgutil
from pathlib import Path


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    available = [module.name for module in modules if module.name not in ("__main__", "harness")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of files that docs/benchmarks.md lists")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(available)} (default: all)")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    if unknown := [name for name in arguments.names if name not in available]:
        parser.error(f"no benchmark {unknown[0]!r}; choose from {', '.join(available)}")

    print("| Work | Measured |\n|---|---|")
    for name in arguments.names or available:
        for result in importlib.import_module(f"benchmarks.{name}").run(arguments.data):
            print(f"| {result.work} | {result.measured} |", flush=True)


if __name__ == "__main__":
    main()
