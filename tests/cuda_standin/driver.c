#include "tests/cuda_standin/standin.h"
