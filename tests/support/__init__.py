import os
from pathlib import Path

# Each test has a SOVARA_HOME of its own, and would spend seconds compiling the scanner's rules.
os.environ.setdefault("KF_RULE_CACHE_DIR", str(Path.home() / ".cache/kingfisher/rule-cache"))
