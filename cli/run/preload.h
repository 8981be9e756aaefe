/* Decides whether a Tutti library fits what was found, and puts it into LD_PRELOAD. */
#pragma once

#include "run/detect.h"

bool preload_tutti(const host *chosen, const finding *program, error_text *why);
