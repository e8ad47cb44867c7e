#pragma once

#include <hip/hip_runtime.h>

#include "cuda_runtime_api.h"
