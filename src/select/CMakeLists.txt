tutti_module(select tutti_exec PkgConfig::JANSSON)
tutti_integers_only(link.c outline.c predict.c)
