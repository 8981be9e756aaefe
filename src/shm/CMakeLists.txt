tutti_module(shm tutti_core PkgConfig::HWLOC Threads::Threads)
