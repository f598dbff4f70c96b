"""Run the README's Python blocks on the installed package, not on the one in this checkout."""

import re
import sys
from pathlib import Path

import qiskit_reservoir

root = Path(__file__).resolve().parents[1]
if Path(qiskit_reservoir.__file__).resolve().parents[1] == root:
    sys.exit("The package was imported from the checkout.")
readme = (root / "README.md").read_text(encoding="utf-8")
blocks = re.findall(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
if not blocks:
    sys.exit("The README has no example.")
exec("\n".join(blocks), {"__name__": "__main__"})
