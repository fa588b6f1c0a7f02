"""Builds cudarc's own tests of the driver, the runtime compiler and its examples."""

import shutil
import sys

from support import cargo_programs

source, out = sys.argv[1:]
EXAMPLES = ["01-allocate", "02-copy", "03-launch-kernel", "04-streams", "05-device-repr", "06-threading"]
EXAMPLES += ["09-constant-memory", "10-function-attributes", "12-context-config", "13-copy-multi-gpu", "matmul-kernel"]
features = "--features=std,driver,nvrtc,dynamic-loading,cuda-13000"

shutil.copytree(source, "source", dirs_exist_ok=True)
with open("source/Cargo.toml", "a") as manifest:
    manifest.write("\n[workspace]\n[profile.dev]\ndebug = false\nstrip = true\n")
for targets in [["test", "--no-run", "--lib"], ["build", *(f"--example={name}" for name in EXAMPLES)]]:
    cargo_programs(out, *targets, "--no-default-features", features)
shutil.copytree("source/examples", f"{out}/examples", dirs_exist_ok=True)
