#include "errands.h"

int main(void)
{
    return errands();
}
