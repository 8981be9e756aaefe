tutti_module(node tutti_call tutti_pool PkgConfig::HWLOC)
