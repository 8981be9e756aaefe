/* libfabric's calls. When a test asks, the sockets provider passes for cxi, and has its rules. */
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_trigger.h>

__typeof__(fi_getinfo) strict_getinfo;
__typeof__(fi_fabric) strict_fabric;
__typeof__(fi_open_ops) strict_open_ops;
__typeof__(fi_cntr_open) strict_cntr_open;
__typeof__(fi_atomicvalid) strict_atomicvalid;
__typeof__(fi_mr_reg) strict_mr_reg;
__typeof__(fi_mr_bind) strict_mr_bind;
__typeof__(fi_mr_enable) strict_mr_enable;
__typeof__(fi_control) strict_control;
__typeof__(fi_close) strict_close;
