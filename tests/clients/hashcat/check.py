"""hashcat passes its self-test, and then finds the password of its own example hash.

Arguments name other modes, and `speed-MODE` is its benchmark.
"""

import json
import os
import pathlib
import sys

from support import FILES, check_each, install_nvrtc, output, prepend

MODES = {
    "0": "MD5",
    "100": "SHA-1",
    "200": "MySQL 3.23",
    "500": "md5crypt",
    "600": "BLAKE2b",
    "1000": "NTLM",
    "1400": "SHA-256",
    "1700": "SHA-512",
    "3200": "bcrypt",
    "6000": "RIPEMD-160",
    "6900": "GOST R 34.11-94",
    "7500": "Kerberos, with RC4",
    "10100": "SipHash",
    "11500": "CRC32",
    "11900": "PBKDF2 with MD5",
    "14000": "DES",
    "14900": "Skip32",
    "15400": "ChaCha20",
    "17400": "SHA3-256",
    "25700": "MurmurHash",
}
ONLY_CUDA = ["--backend-ignore-opencl", "--backend-ignore-hip"]


def hashcat(mode, *arguments):
    return output(FILES / "hashcat", "--quiet", "-m", mode, f"--session={mode}", *arguments)


def check(mode):
    if mode.startswith("speed-"):
        figures = hashcat(mode.removeprefix("speed-"), *ONLY_CUDA, "--force", "--benchmark", "--machine-readable")
        return print(f"{mode}: {int(figures.split(':')[-1]):,} hashes a second")
    facts = json.loads(hashcat(mode, "--hash-info", "--machine-readable"))[mode]
    password = facts["example_pass"].encode()
    pathlib.Path(f"{mode}.words").write_text("".join(f"$HEX[{word.hex()}]\n" for word in [password[::-1], password]))
    pathlib.Path(f"{mode}.hash").write_text(facts["example_hash"])
    # Fixed work sizes spare the tuning, which is slow on a processor.
    sizes = ["--force", "--kernel-accel=1", "--optimized-kernel-enable"]
    report = ["--potfile-disable", "--restore-disable", "--logfile-disable", "--outfile-format=3"]
    printed = hashcat(mode, *sizes, *ONLY_CUDA, *report, f"{mode}.hash", f"{mode}.words")
    assert printed.split() == [password.hex()], printed


install_nvrtc()
prepend("LD_LIBRARY_PATH", FILES)
check_each(list(MODES), check, 1 if "speed" in "".join(sys.argv[1:]) else os.cpu_count())
