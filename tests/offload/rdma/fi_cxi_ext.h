/* Stands in for the header of libfabric's cxi provider, with the one call that the device uses. */
#pragma once

#include <rdma/fabric.h>

#define FI_CXI_DOM_OPS_6 "the stand-in's operations"

struct fi_cxi_dom_ops {
    int (*get_dwq_depth)(struct fid *domain, size_t *depth);
};
