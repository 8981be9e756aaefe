#include "greet.h"

#include <stdio.h>

int greet(void)
{
    return puts("pretending") == EOF;
}
