#pragma once

#include <railyard/faces/cuda_on_hip/cuda_fp16.h>
