tutti_module(report tutti_choose PkgConfig::JANSSON)
