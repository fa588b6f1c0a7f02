"""cudarc's own tests, which are the program `cudarc`, and its examples."""

from support import FILES, check_each, device_count, install_nvrtc, output

# These assert that one thing is faster than another, or that two kernels overlap.
TIMED = ["reads_are_faster", "copy_is_faster", "test_multi_stream_concurrent_reads", "test_par_launch"]


def check(name):
    if name == "cudarc":
        printed = output(FILES / name, "--test-threads=1", *(f"--skip={test}" for test in TIMED))
        print(printed.strip().splitlines()[-1])
    else:
        output(FILES / name, cwd=FILES)


install_nvrtc()
programs = [path.name for path in FILES.iterdir() if path.is_file()]
check_each(sorted(name for name in programs if "multi-gpu" not in name or device_count() > 1), check)
