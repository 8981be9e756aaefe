tutti_module(cost tutti_algorithms Threads::Threads)
# All ranks must choose alike, and a fused multiply-add rounds differently.
target_compile_options(tutti_cost PRIVATE -ffp-contract=off)
