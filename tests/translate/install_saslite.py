"""Install saslite, an interpreter of SAS DATA steps, for the tests. Run it with the project's Python.

saslite needs pandas 2, so it gets an environment of its own, inside the project's.
"""

import subprocess
import sys
import venv
from pathlib import Path

HOME = Path(sys.prefix, "saslite")
PYTHON = HOME / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
INSTALLED = HOME / "installed"
REQUIREMENTS = ["saslite==0.4.1", "pandas>=2.3,<3"]


def is_installed():
    return INSTALLED.exists() and INSTALLED.read_text().split() == REQUIREMENTS


if __name__ == "__main__" and not is_installed():
    venv.create(HOME, clear=True, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    INSTALLED.write_text(" ".join(REQUIREMENTS))
