/* The shm device under ThreadSanitizer. With staging, it sees all the data as well. */
#include "suite.h"
#include "trigger/devices/shm/shm.h"

int main(void)
{
    return run_device_suite("races", (test_device){&shm_device, .shares_pool = true}, true);
}
