"""Installs conda-forge packages where there is no micromamba. Arguments: DOWNLOADS PREFIX PACKAGE..."""

import asyncio
import sys

import rattler


async def main(downloads, prefix, *packages):
    gateway = rattler.Gateway(cache_dir=downloads, default_config=rattler.SourceConfig(sharded_enabled=False))
    system = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], packages, gateway=gateway, virtual_packages=system)
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
