"""Print the active environment with every version and build fixed, and no addresses or paths."""

import json
import sys
from importlib.metadata import distributions
from pathlib import Path

records = [
    json.loads(path.read_text()) for path in sorted(Path(sys.prefix, "conda-meta").glob("*.json"))
]
from_pip = {
    f"{found.name}=={found.version}"
    for found in distributions()
    if (found.read_text("INSTALLER") or "").strip() == "pip" and found.name != "distractor-ranking"
}
print(
    "# Written by `make lock`, for Linux on x86-64. Use: make report "
    "ENVIRONMENT=environment.lock.yml"
)
print("name: distractor-ranking\nchannels: [conda-forge, nodefaults]\ndependencies:")
for record in records:
    print(f"  - {record['name']}={record['version']}={record['build']}")
print("  - pip:")
for requirement in [*sorted(from_pip), "-e ."]:
    print(f"      - {requirement}")
