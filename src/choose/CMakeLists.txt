tutti_module(choose tutti_cost tutti_node tutti_trigger PkgConfig::JANSSON)
