/* Opens the triggered device that the settings name. */
#pragma once

/* Collective over the world. Sets job.device. */
void devices_open(void);
void devices_close(void);
