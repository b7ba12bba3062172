"""With this folder on PYTHONPATH, a run signals itself just before it moves a chosen file.

SABOTAGE is the signal's name, a space, and a pattern for the file's new path.
"""

import os
import re
import signal
import sys

name, pattern = os.environ["SABOTAGE"].split(" ", 1)


def strike(event, arguments):
    if event == "os.rename" and re.search(pattern, str(arguments[1])):
        os.killpg(0, getattr(signal, name))


sys.addaudithook(strike)
