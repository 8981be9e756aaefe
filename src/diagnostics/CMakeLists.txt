pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
tutti_module(diagnostics tutti_select PkgConfig::LIBDW m)
