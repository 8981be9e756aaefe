/* libfabric's calls. When a test asks, they hold the sockets provider to the rules of fi_cxi(7). */
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_trigger.h>

__typeof__(fi_getinfo) strict_getinfo;
__typeof__(fi_atomicvalid) strict_atomicvalid;
__typeof__(fi_mr_reg) strict_mr_reg;
__typeof__(fi_mr_bind) strict_mr_bind;
__typeof__(fi_mr_enable) strict_mr_enable;
__typeof__(fi_control) strict_control;
__typeof__(fi_close) strict_close;
