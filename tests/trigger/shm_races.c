/* The shm device under ThreadSanitizer. With staging, it sees all the data as well. */
#include "exec/offload/devices/shm/shm.h"
#include "suite.h"

int main(void)
{
    return run_device_suite("races", (test_device){&shm_device, .shares_pool = true}, true);
}
